import type { BuiltInName } from "../../../core/config/gateway-config.ts";

/** The settings of each built-in platform. All are text. */
export interface PlatformSettings {
  /** What the project has to install. */
  packages: string[];
  /** Each with the variable that it is read from unless the file says otherwise. */
  variables: Record<string, string>;
  /** Have to be in the file. */
  required?: string[];
  optional: string[];
  /** By the value of `mode`, what differs. */
  modes?: Record<string, Partial<PlatformSettings>>;
}

export const PLATFORMS: Record<string, PlatformSettings> = {
  slack: {
    packages: ["@chat-adapter/slack"],
    variables: { token: "SLACK_BOT_TOKEN", signingSecret: "SLACK_SIGNING_SECRET" },
    optional: ["apiUrl"],
    modes: {
      webhook: {},
      socket: {
        packages: ["@chat-adapter/slack", "@slack/socket-mode"],
        variables: { token: "SLACK_BOT_TOKEN", appToken: "SLACK_APP_TOKEN" },
      },
    },
  },
  telegram: {
    packages: ["@chat-adapter/telegram"],
    variables: { token: "TELEGRAM_BOT_TOKEN" },
    optional: ["mode", "secret", "apiUrl"],
  },
  discord: {
    packages: ["@chat-adapter/discord", "discord.js"],
    variables: { token: "DISCORD_BOT_TOKEN", publicKey: "DISCORD_PUBLIC_KEY", applicationId: "DISCORD_APPLICATION_ID" },
    optional: ["apiUrl"],
  },
  teams: {
    packages: ["@chat-adapter/teams"],
    variables: { appId: "TEAMS_APP_ID", password: "TEAMS_APP_PASSWORD", tenantId: "TEAMS_APP_TENANT_ID" },
    optional: ["apiUrl", "loginUrl", "openIdUrl"],
  },
  github: {
    packages: ["@chat-adapter/github"],
    variables: { secret: "GITHUB_WEBHOOK_SECRET" },
    required: ["userName"],
    optional: ["token", "appId", "privateKey", "apiUrl"],
  },
  whatsapp: {
    packages: ["@chat-adapter/whatsapp"],
    variables: {
      token: "WHATSAPP_ACCESS_TOKEN",
      appSecret: "WHATSAPP_APP_SECRET",
      verifyToken: "WHATSAPP_VERIFY_TOKEN",
      phoneNumberId: "WHATSAPP_PHONE_NUMBER_ID",
    },
    optional: ["apiUrl"],
  },
  twilio: {
    packages: ["@chat-adapter/twilio"],
    variables: { accountSid: "TWILIO_ACCOUNT_SID", authToken: "TWILIO_AUTH_TOKEN", phoneNumber: "TWILIO_PHONE_NUMBER" },
    required: ["url"],
    optional: ["apiUrl"],
  },
  email: {
    packages: ["imapflow", "nodemailer", "postal-mime"],
    variables: { password: "EMAIL_PASSWORD" },
    required: ["address", "imap", "smtp", "verifiedBy"],
    optional: ["user", "smtpUser", "smtpPassword", "mailbox"],
  },
  webhook: { packages: [], variables: { secret: "WEBHOOK_SECRET" }, optional: ["replyUrl"] },
} satisfies Record<BuiltInName, PlatformSettings>;
