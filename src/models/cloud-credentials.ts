// The settings with which a cloud's AI SDK package signs in where it has no key. The clouds' own libraries renew them.
import { messageOf } from "../core/errors/error.ts";
import { ModelError } from "../runtime/model/model.ts";
import type { Endpoint } from "./endpoint.ts";

interface AwsProviders {
  fromNodeProviderChain(init: { profile?: string }): () => Promise<unknown>;
}

interface AzureIdentity {
  DefaultAzureCredential: new () => unknown;
  getBearerTokenProvider(credential: unknown, scope: string): () => Promise<string>;
}

const AZURE_SCOPE = "https://cognitiveservices.azure.com/.default";

export function cloudCredentials({ type, credentials, settings, apiKey }: Endpoint): object {
  if (!credentials || apiKey) return {};
  if (type === "bedrock") {
    const credentialProvider = (credentials as unknown as AwsProviders).fromNodeProviderChain({
      profile: settings.awsProfile,
    });
    // An empty key keeps the package from reading one from the environment.
    return { credentialProvider, apiKey: "" };
  }
  const { DefaultAzureCredential, getBearerTokenProvider } = credentials as unknown as AzureIdentity;
  const getToken = getBearerTokenProvider(new DefaultAzureCredential(), AZURE_SCOPE);
  const tokenProvider = (): Promise<string> =>
    getToken().catch((error: unknown) => {
      throw new ModelError("model-auth", `Entra gave no token: ${messageOf(error)}`);
    });
  return { tokenProvider };
}
