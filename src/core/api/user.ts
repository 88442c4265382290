/** The person or program that a run acts for. */
export interface User {
  id: string;
  tenant?: string;
  name?: string;
  roles: string[];
  attributes: Record<string, unknown>;
  /** Set for a guest of the widget: no other tool exists for them in any agent, but the hidden ones that these call. */
  tools?: string[];
}
