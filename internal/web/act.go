package web

import "github.com/agentfix/agentfix/internal/web/runs"

func (d *Dashboard) actOnRun(v *visit) error {
	id, action := v.r.PathValue("id"), v.field("action")
	followUp := runs.FollowUp{Message: v.field("message"), Stacked: action == "stack", Publish: action == "publish", Turn: v.field("turn")}
	var err error
	switch {
	case action == "stop":
		err = d.runs.Stop(v.ctx(), v.viewer, id)
	case action != "retry" && !followUp.Publish && followUp.Message == "":
		err = runs.Invalid("message", "is missing: say what to do next.")
	default:
		id, err = d.runs.FollowUp(v.ctx(), v.viewer, v.formKey(), id, followUp)
	}
	if err != nil {
		return d.renderRun(v, d.explain(v, err))
	}
	return v.redirect("/runs/" + id)
}
