use super::MAX_SPEC_BYTES;

/// Why a text cannot be used as an API description.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SpecError {
    #[error("the API description is empty")]
    Empty,
    #[error("the API description is larger than the limit of {} MiB", MAX_SPEC_BYTES >> 20)]
    TooLarge,
    #[error(
        "this is an HTML page (or XML), such as a login or documentation page, not an OpenAPI \
         description; give the JSON or YAML file itself"
    )]
    Html,
    #[error("the API description is inside a Markdown code block; remove the ``` lines around it")]
    Fenced,
    #[error("the API description is not valid {format}: {cause}")]
    Syntax { format: &'static str, cause: String },
    #[error("the API description's YAML nests too deep or expands too far through aliases: {0}")]
    TooComplex(String),
    #[error("the API description has more than {limit} {things}; split it into several")]
    TooMany { things: &'static str, limit: usize },
    #[error("this is a Postman collection; convert it to OpenAPI 3 first")]
    Postman,
    #[error("this is a Swagger 1 description; convert it to Swagger 2 or OpenAPI 3 first")]
    Swagger1,
    #[error("OpenAPI version {0} is not supported; give Swagger 2 or OpenAPI 3")]
    UnsupportedVersion(String),
    #[error("this is not an OpenAPI description: it has no `openapi` or `swagger` field")]
    NotOpenApi,
    #[error("the API description has no `paths` object; the file may have been cut short")]
    NoPaths,
    #[error("the API description has no operations that can be read: {0}")]
    NoReadableOperations(String),
}
