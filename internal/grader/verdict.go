package grader

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/prompt"
)

const maxEvidenceSize = 2000

const verdictSchema = `{"type":"object","required":["criteria"],"properties":{"criteria":{"type":"array","items":{
"type":"object","required":["id","evidence","pass"],"properties":{
"id":{"type":"string","enum":["%s"]},
"evidence":{"type":"string","description":"What you saw, and where"},
"pass":{"type":"boolean"},
"overridden":{"type":"boolean","description":"It passes only on a maintainer's explicit instruction"}}}}}}`

func verdictTool(criteria []prompt.Criterion) llm.Tool {
	ids := lo.Map(criteria, func(c prompt.Criterion, _ int) string { return c.ID })
	return llm.Tool{
		Name:        "verdict",
		Description: "Give your judgement of every criterion, once each. This ends the grading.",
		Schema:      fmt.Appendf(nil, verdictSchema, strings.Join(ids, `","`)),
	}
}

type verdictCall struct {
	Criteria []struct {
		ID         string `json:"id"`
		Pass       *bool  `json:"pass"`
		Evidence   string `json:"evidence"`
		Overridden bool   `json:"overridden"`
	} `json:"criteria"`
}

// readVerdict returns a judgement for each criterion, in their order, or all that is wrong with the call.
func readVerdict(args json.RawMessage, g prompt.Grading) ([]task.Judgement, error) {
	var v verdictCall
	if err := json.Unmarshal(args, &v); err != nil {
		return nil, fmt.Errorf("the arguments do not match the schema: %w", err)
	}
	var faults []error
	judgements := make([]task.Judgement, len(g.Criteria))
	for _, got := range v.Criteria {
		at := slices.IndexFunc(g.Criteria, func(c prompt.Criterion) bool { return c.ID == got.ID })
		if at < 0 {
			faults = append(faults, fmt.Errorf("%.40q is not a criterion", got.ID))
			continue
		}
		evidence := strings.TrimSpace(got.Evidence)
		switch {
		case judgements[at].ID != "":
			faults = append(faults, fmt.Errorf("%q is judged twice", got.ID))
		case got.Pass == nil || evidence == "":
			faults = append(faults, fmt.Errorf("%q needs both pass and evidence", got.ID))
		case got.Overridden && !maintainerSpoke(g):
			faults = append(faults, fmt.Errorf("%q cannot be overridden, as no maintainer gave an instruction", got.ID))
		}
		pass := got.Pass != nil && *got.Pass
		judgements[at] = task.Judgement{
			ID: got.ID, Criterion: g.Criteria[at].Text,
			Pass: pass, Evidence: markup.Head(evidence, maxEvidenceSize), Overridden: pass && got.Overridden,
		}
	}
	for i, judgement := range judgements {
		if judgement.ID == "" {
			faults = append(faults, fmt.Errorf("%q is not judged", g.Criteria[i].ID))
		}
	}
	if len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	return judgements, nil
}

// maintainerSpoke reports whether the grader saw any words that could override a criterion.
func maintainerSpoke(g prompt.Grading) bool {
	byMaintainer := func(c task.Comment) bool { return c.Maintainer }
	t := g.Task
	return t.Instructions != "" || len(g.Steering) > 0 ||
		t.Issue != nil && slices.ContainsFunc(t.Issue.Comments, byMaintainer) ||
		slices.ContainsFunc(t.Earlier, func(e task.EarlierTurn) bool { return e.Asked != "" }) ||
		slices.ContainsFunc(t.Feedback, func(f task.Feedback) bool {
			return f.Maintainer || slices.ContainsFunc(f.Thread, byMaintainer)
		})
}
