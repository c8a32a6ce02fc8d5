# Scenarios of the conformance suite that do not apply. Every other one must pass.
server:
  # Toolsmith serves tools alone.
  - completion-complete
  - logging-set-level
  - prompts-get-embedded-resource
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-with-image
  - prompts-list
  - resources-list
  - resources-read-binary
  - resources-read-text
  - resources-subscribe
  - resources-templates-read
  - resources-unsubscribe
  - tools-call-embedded-resource
  - tools-call-mixed-content
  - tools-call-with-logging
  # These need a session.
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  - server-sse-multiple-streams
  - server-sse-polling
  - tools-call-elicitation
  - tools-call-sampling
  # It wants combinators kept at a schema's root, which model APIs refuse.
  - json-schema-2020-12
