// Prints the syntax error in a file of JavaScript or TypeScript, if there surely is one.
const fs = require("fs");
const path = require("path");
const vm = require("vm");
const modules = require("module");

const file = process.argv[1];
const text = fs.readFileSync(file, "utf8").replace(/^\uFEFF/, "").replace(/^#!/, "//");
const typed = /\.[cm]?tsx?$/.test(file);
const jsx = !/\.[cm]?ts$/.test(file);

function projectModule(name) {
  try {
    return modules.createRequire(path.resolve(file))(name);
  } catch {
    return undefined;
  }
}

// Each parser returns an error, "" if there is none, or undefined if it cannot tell.

function withNode() {
  try {
    vm.compileFunction(text, [], { filename: file });
    return "";
  } catch (asScript) {
    try {
      new vm.SourceTextModule(text);
      return "";
    } catch (asModule) {
      if (!(asModule instanceof SyntaxError)) return undefined;
      // Only the error of a script says where it is.
      return asScript.message === asModule.message ? asScript.stack.split("\n    at ")[0] : String(asModule);
    }
  }
}

function withTypeScript() {
  const ts = projectModule("typescript");
  if (!ts || !ts.createSourceFile) return undefined;
  const source = ts.createSourceFile(file, text, ts.ScriptTarget.Latest);
  const [first] = source.parseDiagnostics;
  if (!first) return "";
  return `line ${source.getLineAndCharacterOfPosition(first.start).line + 1}: ${ts.flattenDiagnosticMessageText(first.messageText, "\n")}`;
}

function withEsbuild() {
  const esbuild = projectModule("esbuild");
  try {
    esbuild.transformSync(text, {
      loader: (typed ? "ts" : "js") + (jsx ? "x" : ""),
      tsconfigRaw: { compilerOptions: { experimentalDecorators: true } },
    });
    return "";
  } catch (error) {
    const first = error.errors && error.errors[0];
    return first && first.location && first.location.file === "<stdin>" ? `line ${first.location.line}: ${first.text}` : undefined;
  }
}

function withBabel() {
  const babel = projectModule("@babel/parser");
  const plugins = [typed ? ["typescript", { dts: /\.d\.[cm]?ts$/.test(file) }] : "flow", "decorators-legacy", ...(jsx ? ["jsx"] : [])];
  try {
    babel.parse(text, { sourceType: "unambiguous", allowReturnOutsideFunction: true, allowUndeclaredExports: true, plugins });
    return "";
  } catch (error) {
    return error.loc && !error.missingPlugin ? error.message : undefined;
  }
}

function withTypeStripping() {
  try {
    modules.stripTypeScriptTypes(text);
    return "";
  } catch (error) {
    return error.code === "ERR_INVALID_TYPESCRIPT_SYNTAX" && !jsx ? error.message : undefined;
  }
}

function firstAnswer(...parsers) {
  for (const parser of parsers) {
    const answer = parser();
    if (answer !== undefined) return answer;
  }
  return undefined;
}

function check() {
  if (typed) return firstAnswer(withTypeScript, withEsbuild, withBabel, withTypeStripping);
  const native = withNode();
  if (native === "") return "";
  // What Node refuses may be meant for a compiler.
  const compiled = firstAnswer(withBabel, withEsbuild, withTypeScript);
  const dialect = /\.jsx$/.test(file) || /<\/\w*>|\/>|@flow|^\s*@\w|^import type /m.test(text);
  return compiled === undefined && !dialect ? native : compiled;
}

process.stdout.write(check() || "");
