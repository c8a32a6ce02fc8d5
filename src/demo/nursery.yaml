openapi: 3.1.0
info: { title: Plant nursery, version: "1" }
security: [{ token: [] }]
paths:
  /plants:
    get:
      operationId: listPlants
      summary: List plants, five to a page
      parameters:
        - { name: kind, in: query, schema: { type: string, enum: [herb, fern, succulent] } }
        - { name: page, in: query, schema: { type: integer, minimum: 1, default: 1 } }
      responses:
        "200":
          description: A page of plants
          content:
            application/json:
              schema:
                type: object
                properties:
                  plants: { type: array, items: { $ref: "#/components/schemas/Plant" } }
                  next_page: { type: [integer, "null"] }
  /plants/{id}:
    get:
      operationId: getPlant
      summary: Get one plant
      parameters:
        - { name: id, in: path, required: true, description: The plant's number, schema: { type: integer } }
      responses:
        "200":
          description: The plant
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Plant" }
        "404": { description: No such plant }
components:
  securitySchemes:
    token: { type: http, scheme: bearer }
  schemas:
    Plant:
      type: object
      properties:
        id: { type: integer }
        name: { type: string }
        kind: { type: string }
        price_cents: { type: integer }
        in_stock: { type: integer }
