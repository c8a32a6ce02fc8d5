# Scenarios and checks of the conformance suite that do not apply. Every other one must pass.
server:
  # Toolsmith serves tools alone.
  - caching:sep-2549-prompts-list-caching-hints
  - caching:sep-2549-resources-list-caching-hints
  - caching:sep-2549-resources-templates-list-caching-hints
  - completion-complete
  - input-required-result-non-tool-request
  - prompts-get-embedded-resource
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-with-image
  - prompts-list
  - resources-list
  - resources-read-binary
  - resources-read-text
  - resources-templates-read
  - sep-2164-resource-not-found
  - tools-call-embedded-resource
  - tools-call-mixed-content
  # These need tools that ask the suite's own questions. Toolsmith asks only for approval.
  - input-required-result-basic-elicitation
  - input-required-result-basic-list-roots
  - input-required-result-basic-sampling
  - input-required-result-capability-check
  - input-required-result-missing-input-response
  - input-required-result-multi-round
  - input-required-result-multiple-input-requests
  - input-required-result-request-state
  - input-required-result-result-type
  - input-required-result-tampered-state
  - input-required-result-validate-input
  # No tool needs a capability of the client's.
  - server-stateless:sep-2575-missing-capability-http-400
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  # No argument is copied into a header.
  - http-custom-header-server-validation
  # It wants combinators kept at a schema's root, which model APIs refuse.
  - json-schema-2020-12
