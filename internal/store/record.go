package store

import (
	"encoding/json"
	"reflect"
)

// The records below are the stored JSON of the library's types, so that either can change without the other.
// Each field has the name of the one that it stores. Changing a tag takes a migration.

type resultRecord struct {
	Outcome        string              `json:"outcome"`
	TestsPassed    bool                `json:"tests_passed"`
	PRURL          string              `json:"pr_url"`
	Branch         string              `json:"branch"`
	Title          string              `json:"title,omitempty"`
	Summary        string              `json:"summary"`
	Kind           string              `json:"kind,omitempty"`
	Replies        []replyRecord       `json:"replies,omitempty"`
	ChangedTests   []changedTestRecord `json:"changed_tests,omitempty"`
	Untestable     string              `json:"untestable,omitempty"`
	Draft          bool                `json:"draft,omitempty"`
	Plan           string              `json:"plan"`
	ChangedFiles   []string            `json:"changed_files"`
	Usage          usageRecord         `json:"usage"`
	Reason         string              `json:"reason,omitempty"`
	Remedy         string              `json:"remedy,omitempty"`
	Log            string              `json:"log,omitempty"`
	Tree           string              `json:"tree,omitempty"`
	Proof          *proofRecord        `json:"proof,omitempty"`
	Criteria       []judgementRecord   `json:"criteria,omitempty"`
	Attempts       int                 `json:"attempts,omitempty"`
	UnresolvedTree string              `json:"unresolved_tree,omitempty"`
	Environment    *environmentRecord  `json:"environment,omitempty"`
	PatchFile      string              `json:"patch_file,omitempty"`
	WithheldPatch  string              `json:"withheld_patch,omitempty"`
	BlockedHosts   []string            `json:"blocked_hosts,omitempty"`
	Notes          []string            `json:"notes,omitempty"`
}

type environmentRecord struct {
	Parts []struct {
		Name  string `json:"name"`
		Value string `json:"value,omitempty"`
		From  string `json:"from"`
	} `json:"parts"`
	Config string `json:"config,omitempty"`
}

// scoreRecord reads a part of a resultRecord.
type scoreRecord struct {
	Usage    usageRecord       `json:"usage"`
	Criteria []judgementRecord `json:"criteria"`
}

type replyRecord struct {
	ID       int64  `json:"id"`
	Body     string `json:"body"`
	Resolved bool   `json:"resolved"`
}

type changedTestRecord struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

type usageRecord struct {
	Calls            int     `json:"calls"`
	InputTokens      int64   `json:"input_tokens"`
	CachedTokens     int64   `json:"cached_tokens"`
	CacheWriteTokens int64   `json:"cache_write_tokens"`
	OutputTokens     int64   `json:"output_tokens"`
	CostUSD          float64 `json:"cost_usd"`
	UnpricedTokens   int64   `json:"unpriced_tokens"`
}

type proofRecord struct {
	Status  string `json:"status"`
	Command string `json:"command,omitempty"`
	PerTest bool   `json:"per_test"`
	Checks  []struct {
		ID     string `json:"id"`
		Name   string `json:"name"`
		Status string `json:"status"`
		Detail string `json:"detail,omitempty"`
		Log    string `json:"log,omitempty"`
	} `json:"checks"`
	Reason   string `json:"reason,omitempty"`
	Remedy   string `json:"remedy,omitempty"`
	Warnings []struct {
		ID    string   `json:"id"`
		Text  string   `json:"text"`
		Names []string `json:"names,omitempty"`
	} `json:"warnings,omitempty"`
	Proving        []string            `json:"proving,omitempty"`
	CompileOnly    bool                `json:"compile_only,omitempty"`
	Failing        []string            `json:"failing,omitempty"`
	AlreadyFailing []string            `json:"already_failing,omitempty"`
	Flaky          []string            `json:"flaky,omitempty"`
	ChangedTests   []changedTestRecord `json:"changed_tests,omitempty"`
	UntestedHunks  []struct {
		Path      string `json:"path"`
		StartLine int    `json:"start_line"`
		EndLine   int    `json:"end_line"`
	} `json:"untested_hunks,omitempty"`
	HunksTried int `json:"hunks_tried,omitempty"`
	HunksTotal int `json:"hunks_total,omitempty"`
}

type judgementRecord struct {
	ID         string `json:"id"`
	Criterion  string `json:"criterion"`
	Pass       bool   `json:"pass"`
	Evidence   string `json:"evidence"`
	Overridden bool   `json:"overridden,omitempty"`
}

type eventRecord struct {
	Kind    string      `json:"kind"`
	Actor   string      `json:"actor,omitempty"`
	Tool    string      `json:"tool,omitempty"`
	Text    string      `json:"text,omitempty"`
	Outage  string      `json:"outage,omitempty"`
	Attempt int         `json:"attempt,omitempty"`
	Usage   usageRecord `json:"usage,omitzero"`
}

func decode[Record, Public any](data []byte) (Public, error) {
	var record Record
	err := json.Unmarshal(data, &record)
	return convert[Public](record), err
}

// convert copies between a record and its public type, in either direction, by the names of their fields.
// Go's own conversion stops at a nested struct of another type.
func convert[To, From any](from From) (to To) {
	copyByName(reflect.ValueOf(&to).Elem(), reflect.ValueOf(from))
	return to
}

func copyByName(to, from reflect.Value) {
	switch {
	case !from.IsValid() || from.IsZero():
	case to.Kind() == reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		copyByName(to.Elem(), from.Elem())
	case to.Kind() == reflect.Slice:
		to.Set(reflect.MakeSlice(to.Type(), from.Len(), from.Len()))
		for i := range from.Len() {
			copyByName(to.Index(i), from.Index(i))
		}
	case to.Kind() == reflect.Struct:
		for _, field := range reflect.VisibleFields(to.Type()) {
			copyByName(to.FieldByIndex(field.Index), from.FieldByName(field.Name))
		}
	default:
		to.Set(from.Convert(to.Type()))
	}
}
