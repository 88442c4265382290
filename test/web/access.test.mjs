// The files of the folder run as one, so that they share a browser and its warm profiles.
import.meta.glob("./access/*.mjs", { eager: true });
