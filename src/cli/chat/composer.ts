import { type AutocompleteProvider, Editor, matchesKey, SelectList, type TUI } from "@earendil-works/pi-tui";
import { printable } from "../../core/text/terminal.ts";
import type { Question } from "./ask.ts";
import type { Screen } from "./screen.ts";
import { bold, dim, LIST_THEME, oneLine, warning } from "./style.ts";

/** The editor turns tabs into spaces, so a pasted one travels through it as its symbol. */
const TAB = "\u2409";
const ESCAPE = "\x1b";
const SHOWN_CHOICES = 6;

interface OpenQuestion extends Question {
  list?: SelectList;
  answer(text: string | undefined): void;
}

const forEditor = (text: string): string => printable(text.replace(/\r\n?/g, "\n")).replaceAll("\t", TAB);

/** Where the person types: a message, or the answer to a question that stands above the editor. */
export class Composer {
  readonly editor: Editor;
  question: OpenQuestion | undefined;
  readonly #screen: Screen;
  /** The text that the menu of completions was made for. */
  #completed = "";

  constructor(screen: Screen, onMessage: (text: string) => void) {
    // This is all that the editor uses of the library's own screen, which would clear the scrollback on a resize.
    const surroundings = {
      requestRender: () => screen.refresh(),
      terminal: {
        get rows(): number {
          return screen.height;
        },
      },
    };
    this.#screen = screen;
    this.editor = new Editor(surroundings as TUI, { borderColor: dim, selectList: LIST_THEME }, { paddingX: 1 });
    this.editor.focused = true;
    this.editor.onSubmit = (typed) => {
      const text = typed.replaceAll(TAB, "\t");
      const { question } = this;
      const word = /^(yes|no|\w)$/i.test(text) ? text[0]?.toLowerCase() : undefined;
      const choice = word && question?.choices?.[question.keys?.indexOf(word) ?? -1];
      if (question && (choice || question.takesText)) question.answer(choice || text);
      else if (text) onMessage(text);
    };
  }

  get draft(): string {
    return this.editor.getExpandedText();
  }

  set draft(text: string) {
    this.editor.setText(forEditor(text));
  }

  completeWith(provider: AutocompleteProvider): void {
    this.editor.setAutocompleteProvider({
      ...provider,
      getSuggestions: (lines, ...rest) => {
        const text = lines.join("\n");
        return provider.getSuggestions(lines, ...rest).finally(() => (this.#completed = text));
      },
    });
  }

  remember(text: string): void {
    this.editor.addToHistory(forEditor(text));
  }

  paste(text: string): void {
    this.editor.handleInput(`\x1b[200~${forEditor(text)}\x1b[201~`);
  }

  /** A menu gets keys only while the editor is empty, so that nothing being typed can approve a call. */
  press(key: string): void {
    const { question, editor } = this;
    // Keys that arrive together, as over a slow link, outrun the menu, whose choice would then replace them.
    const isOutrun = editor.isShowingAutocomplete() && editor.getText() !== this.#completed;
    if (isOutrun && (matchesKey(key, "enter") || matchesKey(key, "tab"))) editor.handleInput(ESCAPE);
    const isForMenu = (["up", "down", "enter"] as const).some((name) => matchesKey(key, name));
    if (question?.list && isForMenu && !editor.getText()) question.list.handleInput(key);
    else if (question && matchesKey(key, "escape") && !editor.isShowingAutocomplete()) question.answer(undefined);
    else editor.handleInput(key);
  }

  ask(question: Question, signal: AbortSignal): Promise<string | undefined> {
    signal.throwIfAborted();
    const { choices = [], keys, draft } = question;
    const items = choices.map((value, index) => ({ value, label: oneLine(value) + (keys ? ` (${keys[index]})` : "") }));
    const list = items.length ? new SelectList(items, SHOWN_CHOICES, LIST_THEME) : undefined;
    if (draft !== undefined) this.draft = draft;
    this.#screen.refresh();
    return new Promise((resolve, reject) => {
      const close = (): void => {
        signal.removeEventListener("abort", abort);
        this.question = undefined;
        if (draft !== undefined) this.draft = "";
        this.#screen.refresh();
      };
      const abort = (): void => {
        close();
        reject(signal.reason);
      };
      const answer = (text: string | undefined): void => {
        close();
        resolve(text);
      };
      if (list) list.onSelect = ({ value }) => answer(value);
      signal.addEventListener("abort", abort);
      this.question = { ...question, list, answer };
    });
  }

  rows(width: number): string[] {
    const { question, editor } = this;
    editor.borderColor = question ? warning : dim;
    const asked = question ? [bold(question.title), ...(question.list?.render(width) ?? [])] : [];
    return [...asked, ...editor.render(width)];
  }
}
