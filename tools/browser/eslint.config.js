import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["book/", "target/", "**/target/", "src/search-the-book.js", "theme/search/vendor/"] },
  js.configs.recommended,
  { files: ["listings/node/js/**", "listings/{napi-uv,node-addon,node-async}/**"], languageOptions: { globals: globals.node } },
  { files: ["listings/js-runtime/**"], languageOptions: { globals: { ...globals.node, host: "readonly" } } },
  { files: ["listings/js-runtime/src/**"], rules: { "no-redeclare": ["error", { builtinGlobals: false }] } },
  { files: ["theme/**"], languageOptions: { sourceType: "script", globals: globals.browser } },
  { files: ["tools/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
