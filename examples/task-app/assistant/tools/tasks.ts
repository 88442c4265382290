import type { ToolContext } from "agentfold";
import type { Services } from "../../app/services.ts";

// No tool takes an account as an argument. It comes from the app's sign-in, which the model cannot change.
type Context = ToolContext<Services>;

/**
 * List the user's tasks.
 * @AITool
 * @idempotent
 */
export const listTasks = ({ services, user }: Context) => services.tasks.list(user.id);

/**
 * Add a task.
 * @AITool
 */
export const addTask = (/** @minLength 1 @maxLength 200 */ title: string, { services, user }: Context) =>
  services.tasks.add(user.id, title);

/**
 * Mark a task as done.
 * @AITool
 * @idempotent
 */
export const finishTask = (/** @integer */ id: number, { services, user }: Context) =>
  services.tasks.finish(user.id, id);

/**
 * Delete a task for good. The user is asked to confirm.
 * @AITool
 * @approval
 */
export const deleteTask = (/** @integer */ id: number, { services, user }: Context) =>
  services.tasks.delete(user.id, id);
