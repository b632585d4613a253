package store

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfix/agentfix/agent/task"
)

// fill gives every field, at every depth, a value that is not zero.
func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.Struct:
		for _, field := range v.Fields() {
			fill(field)
		}
	case reflect.String:
		v.SetString("x")
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
}

func filled[T any]() (value T) {
	fill(reflect.ValueOf(&value).Elem())
	return value
}

func TestEveryPublicFieldIsStored(t *testing.T) {
	for _, result := range []*task.Result{nil, {}, {ChangedFiles: []string{}, Proof: &task.Proof{}}, filled[*task.Result]()} {
		if diff := cmp.Diff(result, must(decode[*resultRecord, *task.Result](must(json.Marshal(convert[*resultRecord](result)))))); diff != "" {
			t.Errorf("a result (-stored +read):\n%s", diff)
		}
	}
	event := filled[task.Event]()
	if diff := cmp.Diff(event, must(decode[eventRecord, task.Event](must(json.Marshal(convert[eventRecord](event)))))); diff != "" {
		t.Errorf("an event (-stored +read):\n%s", diff)
	}
}

func TestRecordsKeepTheirJSON(t *testing.T) {
	const (
		usage        = `"usage":{"calls":1,"input_tokens":1,"cached_tokens":1,"cache_write_tokens":1,"output_tokens":1,"cost_usd":1,"unpriced_tokens":1}`
		changedTests = `"changed_tests":[{"name":"x","reason":"x"}]`
		proof        = `"proof":{"status":"x","command":"x","per_test":true,"checks":[{"id":"x","name":"x","status":"x","detail":"x","log":"x"}],` +
			`"reason":"x","remedy":"x","warnings":[{"id":"x","text":"x","names":["x"]}],"proving":["x"],"compile_only":true,"failing":["x"],` +
			`"already_failing":["x"],"flaky":["x"],` + changedTests + `,"untested_hunks":[{"path":"x","start_line":1,"end_line":1}],"hunks_tried":1,"hunks_total":1}`
		result = `{"outcome":"x","tests_passed":true,"pr_url":"x","branch":"x","title":"x","summary":"x","kind":"x",` +
			`"replies":[{"id":1,"body":"x","resolved":true}],` + changedTests + `,"untestable":"x","draft":true,"plan":"x","changed_files":["x"],` +
			usage + `,"reason":"x","remedy":"x","log":"x","tree":"x",` + proof +
			`,"criteria":[{"id":"x","criterion":"x","pass":true,"evidence":"x","overridden":true}],"attempts":1,"unresolved_tree":"x",` +
			`"patch_file":"x","withheld_patch":"x","blocked_hosts":["x"],"notes":["x"]}`
		event = `{"kind":"x","actor":"x","tool":"x","text":"x","outage":"x","attempt":1,` + usage + `}`
	)
	for want, got := range map[string][]byte{
		"null": must(json.Marshal(convert[*resultRecord, *task.Result](nil))),
		result: must(json.Marshal(convert[*resultRecord](must(decode[*resultRecord, *task.Result]([]byte(result)))))),
		event:  must(json.Marshal(convert[eventRecord](must(decode[eventRecord, task.Event]([]byte(event)))))),
	} {
		if string(got) != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
