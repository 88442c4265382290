export const SIGN_IN_PATH = "/sign-in";
export const CALLBACK_PATH = `${SIGN_IN_PATH}/callback`;
