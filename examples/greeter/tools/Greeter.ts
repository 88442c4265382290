import { AITool } from "agentfold";

export default class Greeter {
  @AITool("Say hello to someone by name.")
  sayHello(name: string): string {
    return `Hello, ${name}!`;
  }
}
