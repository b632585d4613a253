package localhub

import (
	"cmp"
	"slices"
	"strings"
)

// Install installs the App on every repository of an account.
func (h *Hub) Install(owner string) {
	defer h.lockToChange()()
	h.install(owner)
}

func (h *Hub) install(owner string) {
	in := h.installation(owner)
	repos := filter(h.repos, func(r *Repo) bool { return r.owner == in.account })
	for _, r := range repos {
		r.installation = in
	}
	h.emitInstallation(in, "installation", object{"action": "created", "repositories": each(repos, (*Repo).summaryJSON)})
}

// Uninstall removes the App from an account.
func (h *Hub) Uninstall(owner string) {
	defer h.lockToChange()()
	in := h.installation(owner)
	repos := filter(h.repos, func(r *Repo) bool { return r.installation == in })
	for _, r := range repos {
		r.installation = nil
	}
	delete(h.installations, in.account.Login)
	h.emitInstallation(in, "installation", object{"action": "deleted", "repositories": each(repos, (*Repo).summaryJSON)})
}

// Install adds the repository to the installation on its account.
func (r *Repo) Install() {
	defer r.hub.lockToChange()()
	r.moveTo(r.hub.installation(r.owner.Login))
}

// Uninstall takes the repository out of its installation.
func (r *Repo) Uninstall() {
	defer r.hub.lockToChange()()
	r.moveTo(nil)
}

// moveTo puts the repository into an installation or, with nil, takes it out of its own.
func (r *Repo) moveTo(in *installation) {
	action := "added"
	if in == nil {
		action = "removed"
	}
	if changed := cmp.Or(in, r.installation); changed != nil {
		payload := object{"action": action}.set([]object{}, "repositories_added repositories_removed")
		r.hub.emitInstallation(changed, "installation_repositories", payload.set([]object{r.summaryJSON()}, "repositories_"+action))
	}
	r.installation = in
}

func (h *Hub) emitInstallation(in *installation, event string, payload object) {
	h.enqueue(event, payload.with(object{"installation": h.installationJSON(in), "sender": h.userJSON(in.account)}))
}

// summaryJSON is a repository as installation events list it.
func (r *Repo) summaryJSON() object {
	return object{"id": r.ID, "node_id": nodeID("R", r.ID), "name": r.name, "full_name": r.fullName(), "private": r.private}
}

// Labels lists the labels that were created through the API.
func (r *Repo) Labels() []string {
	defer r.hub.lock()()
	return slices.Clone(r.labels)
}

func createLabel(c *call, label struct{ Name string }) *response {
	if slices.ContainsFunc(c.repo.labels, func(name string) bool { return strings.EqualFold(name, label.Name) }) {
		return validationFailed(object{"resource": "Label", "field": "name", "code": "already_exists"})
	}
	c.repo.labels = append(c.repo.labels, label.Name)
	return created(c.repo.labelJSON(label.Name))
}
