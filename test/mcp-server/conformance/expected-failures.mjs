// Scenarios, or single checks, that cannot pass. Any other failure fails the run, and so does one of these passing.

const undeclared = [
  "completion-complete",
  "prompts-list",
  "prompts-get-simple",
  "prompts-get-with-args",
  "prompts-get-embedded-resource",
  "prompts-get-with-image",
];
// These read fixed test:// addresses, and a server's only resources are skills.
const fixedResources = ["resources-read-text", "resources-read-binary", "resources-templates-read"];

export const EXPECTED_FAILURES = {
  "2025-11-25": [
    ...undeclared,
    "logging-set-level",
    "tools-call-with-logging",
    "resources-subscribe",
    "resources-unsubscribe",
    ...fixedResources,
    // These need a tool that samples or writes a form of its own.
    "tools-call-sampling",
    "tools-call-elicitation",
    "elicitation-sep1034-defaults",
    "elicitation-sep1330-enums",
  ],
  "2026-07-28": [
    ...undeclared,
    "caching:sep-2549-prompts-list-caching-hints",
    "input-required-result-non-tool-request",
    ...fixedResources,
    // These need a tool that samples, lists roots or writes a form of its own.
    "input-required-result-basic-elicitation",
    "input-required-result-basic-sampling",
    "input-required-result-basic-list-roots",
    "input-required-result-multiple-input-requests",
    "input-required-result-multi-round",
    "input-required-result-capability-check",
    "server-stateless:sep-2575-server-rejects-undeclared-capability",
    "server-stateless:sep-2575-missing-capability-http-400",
    // It sends an answer to a question that nobody asked, which must not count as approval.
    "input-required-result-ignore-extra-params",
  ],
};
