package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
	"go.yaml.in/yaml/v3"

	"github.com/agentfix/agentfix/internal/lang/scan"
)

var dataParsers = map[string]func(text string) error{".json": parseJSON, ".toml": parseTOML, ".yaml": parseYAML, ".yml": parseYAML}

// placeholder matches what templates of data have in them. The workflows of GitHub, with "${{", are not templates.
var placeholder = scan.Lazy(`(^|[^$])\{\{|\{%|<%|[:=]\s*(\$\{?|@|%)\w`)

func dataError(parser func(string) error, text string) string {
	if err := parser(strings.TrimPrefix(text, scan.ByteOrderMark)); err != nil && !placeholder().MatchString(text) {
		return err.Error()
	}
	return ""
}

// parseJSON allows what many readers do: comments, trailing commas, NaN and several values.
func parseJSON(text string) error {
	f := parse("data.ts", text)
	if f == nil {
		return nil
	}
	var edits []scan.Edit
	for _, c := range f.Comments {
		edits = append(edits, f.Erase(c))
	}
	for i, t := range f.Tokens {
		if t.Text == "," && f.OneOf(i+1, "] }") {
			edits = append(edits, scan.Edit{Span: scan.Span{Start: t.Start, End: t.End()}})
		} else if f.OneOf(i, "NaN Infinity") {
			edits = append(edits, scan.Edit{Span: scan.Span{Start: t.Start, End: t.End()}, Text: "0"})
		}
	}
	text = scan.Apply(text, edits)
	for decoder := json.NewDecoder(strings.NewReader(text)); ; {
		err := decoder.Decode(new(json.RawMessage))
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return fmt.Errorf("line %d: %w", 1+strings.Count(text[:min(int(syntax.Offset), len(text))], "\n"), err)
		} else if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func parseTOML(text string) error {
	var parser unstable.Parser
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		parser.Expression()
	}
	return parser.Error()
}

func parseYAML(text string) error {
	// The parser knows neither the directive nor this escape of YAML 1.2.
	if strings.HasPrefix(text, "%") || strings.Contains(text, `\/`) {
		return nil
	}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		// An anchor may be in a file that this one is joined to.
		if err := decoder.Decode(new(yaml.Node)); errors.Is(err, io.EOF) || err != nil && strings.Contains(err.Error(), "unknown anchor") {
			return nil
		} else if err != nil {
			return err
		}
	}
}
