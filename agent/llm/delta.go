package llm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// object is a provider's JSON, kept untyped so that fields unknown to us survive.
type object = map[string]any

// text returns a string or number field, or "".
func text(o object, key string) string {
	if pieces, ok := o[key].(fmt.Stringer); ok {
		return pieces.String()
	}
	s, _ := o[key].(string)
	return s
}

// objects returns the objects in a JSON list.
func objects(list any) []object {
	items, _ := list.([]any)
	return lo.FilterMap(items, func(item any, _ int) (object, bool) {
		o, ok := item.(object)
		return o, ok
	})
}

// streamedString is a string that arrives in pieces.
type streamedString struct{ strings.Builder }

func (g *streamedString) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// streamedFields arrive in pieces. Any other string is whole, though it may be repeated.
var streamedFields = []string{"content", "refusal", "reasoning", "reasoning_content", "arguments", "text", "summary"}

// streamedLists have items that arrive in pieces. Each function finds the item that a piece continues, or nil.
var streamedLists = map[string]func([]object, object) object{"tool_calls": continuedCall, "reasoning_details": continuedReasoning}

// merge adds one Chat Completions delta to the message so far.
func merge(into, delta object) {
	for key, value := range delta {
		switch value := value.(type) {
		case nil:
		case string:
			mergeString(into, key, value)
		case object:
			inner, ok := into[key].(object)
			if !ok {
				inner = object{}
				into[key] = inner
			}
			merge(inner, value)
		case []any:
			mergeList(into, key, value)
		default:
			into[key] = value
		}
	}
}

func mergeString(into object, key, value string) {
	if !slices.Contains(streamedFields, key) {
		if value != "" || into[key] == nil {
			into[key] = value
		}
		return
	}
	pieces, ok := into[key].(*streamedString)
	if !ok {
		pieces = &streamedString{}
		into[key] = pieces
	}
	pieces.WriteString(value)
}

func mergeList(into object, key string, items []any) {
	list, _ := into[key].([]any)
	for _, item := range items {
		piece, ok := item.(object)
		if !ok || streamedLists[key] == nil {
			list = append(list, item)
			continue
		}
		target := streamedLists[key](objects(list), piece)
		if target == nil {
			target = object{}
			list = append(list, target)
		}
		merge(target, piece)
	}
	if list != nil {
		into[key] = list
	}
}

// continuedCall finds the call that a piece belongs to. Some servers send no
// index, or the same one for every call, so a name under a new id starts a call.
func continuedCall(calls []object, piece object) object {
	function, _ := piece["function"].(object)
	index, id, named := text(piece, "index"), text(piece, "id"), text(function, "name") != ""
	for _, call := range slices.Backward(calls) {
		if index != "" && index != text(call, "index") {
			continue
		}
		newID, unmarked := id != "" && id != text(call, "id"), id == "" && index == ""
		if named && (newID || unmarked) {
			return nil
		}
		return call
	}
	return nil
}

// continuedReasoning joins the pieces of one block of OpenRouter's reasoning.
// An encrypted block is whole, and a signature closes a block.
func continuedReasoning(blocks []object, piece object) object {
	if len(blocks) == 0 || piece["data"] != nil {
		return nil
	}
	last := blocks[len(blocks)-1]
	if text(last, "type") != text(piece, "type") || text(last, "index") != text(piece, "index") || text(last, "signature") != "" {
		return nil
	}
	return last
}
