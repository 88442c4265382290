export { gateway as default } from "@ai-sdk/gateway";
