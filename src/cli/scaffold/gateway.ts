import { PLATFORMS, type PlatformSettings } from "../../compiler/conventions/gateways/platforms.ts";

const EXAMPLES: Record<string, string> = {
  slack: "# mode: socket # Needs no public address, and SLACK_APP_TOKEN in place of the signing secret.\n",
  telegram: "mode: polling # Needs no public address. For a webhook, remove this and set TELEGRAM_WEBHOOK_SECRET.\n",
  github: "userName: my-agent # The login that people mention. Set GITHUB_TOKEN too.\n",
  twilio: "url: https://agent.example.com/gateways/twilio # Exactly as Twilio calls it.\n",
  email: `address: agent@example.com
imap: imaps://mail.example.com
smtp: smtps://mail.example.com
verifiedBy: mail.example.com # The first word of the topmost Authentication-Results header in this mailbox.
`,
  webhook: "platform: webhook\n# replyUrl: https://example.com/replies\n",
};

export function gatewayFile(name: string): string {
  const platform = Object.hasOwn(PLATFORMS, name) ? name : "webhook";
  const variables = Object.values((PLATFORMS[platform] as PlatformSettings).variables);
  return `# Set-up: node_modules/agentfold/docs/gateways/${platform}.md
# Put in .env: ${variables.join(", ")}
${EXAMPLES[platform] ?? ""}
# Who may talk to the agent: sender ids in quotes, or the word anyone in place of the list.
# The log shows the id of each sender who is turned away.
allow: []
`;
}
