/** The person or program that a run acts for. */
export interface User {
  id: string;
  tenant?: string;
  name?: string;
  roles: string[];
  attributes: Record<string, unknown>;
}
