// Prints, as JSON, the innermost TextMate scope of each byte of each line of some files.
// Usage: node scopes.js GRAMMAR FILE…
const fs = require("fs");
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");

function scopesOf(grammar, text) {
  let state = textmate.INITIAL;
  return text.split("\n").map((line) => {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
    state = ruleStack;
    return tokens.flatMap((token) => {
      const bytes = Buffer.byteLength(line.slice(token.startIndex, token.endIndex));
      return Array(bytes).fill(token.scopes.at(-1));
    });
  });
}

async function main(path, ...files) {
  await oniguruma.loadWASM(fs.readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
  const registry = new textmate.Registry({
    onigLib: Promise.resolve(oniguruma),
    loadGrammar: async () => textmate.parseRawGrammar(fs.readFileSync(path, "utf8"), path),
  });
  const grammar = await registry.loadGrammar("source.stomp");
  console.log(JSON.stringify(files.map((file) => scopesOf(grammar, fs.readFileSync(file, "utf8")))));
}

main(...process.argv.slice(2));
