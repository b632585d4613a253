package localhub

import (
	"slices"
	"strings"
)

// Install installs the App on every repository of an account.
func (h *Hub) Install(owner string) {
	defer h.write()()
	h.install(owner)
}

func (h *Hub) install(owner string) {
	in := h.installation(owner)
	repos := filter(h.repos, func(r *Repo) bool { return r.owner == in.account })
	for _, r := range repos {
		r.installation = in
	}
	h.announce(in, "installation", object{"action": "created", "repositories": each(repos, (*Repo).briefJSON)})
}

// Uninstall removes the App from an account.
func (h *Hub) Uninstall(owner string) {
	defer h.write()()
	in := h.installation(owner)
	repos := filter(h.repos, func(r *Repo) bool { return r.installation == in })
	for _, r := range repos {
		r.installation = nil
	}
	delete(h.installations, in.account.Login)
	h.announce(in, "installation", object{"action": "deleted", "repositories": each(repos, (*Repo).briefJSON)})
}

// Unsuspend undoes [Hub.Suspend].
func (h *Hub) Unsuspend(owner string) {
	defer h.write()()
	in := h.installation(owner)
	in.suspended = false
	h.announce(in, "installation", object{"action": "unsuspend"})
}

// Install adds the repository to the installation on its account.
func (r *Repo) Install() {
	defer r.hub.write()()
	r.joinInstallation()
}

// Uninstall takes the repository out of its installation.
func (r *Repo) Uninstall() {
	defer r.hub.write()()
	r.leaveInstallation()
}

func (r *Repo) joinInstallation() {
	r.installation = r.hub.installation(r.owner.Login)
	r.announceMove("added")
}

func (r *Repo) leaveInstallation() {
	if r.installation != nil {
		r.announceMove("removed")
	}
	r.installation = nil
}

func (r *Repo) announceMove(action string) {
	payload := object{"action": action}.set([]object{}, "repositories_added repositories_removed")
	r.hub.announce(r.installation, "installation_repositories", payload.set([]object{r.briefJSON()}, "repositories_"+action))
}

func (h *Hub) announce(in *installation, event string, payload object) {
	h.enqueue(event, payload.with(object{"installation": h.installationJSON(in), "sender": h.userJSON(in.account)}))
}

// briefJSON is a repository as installation events list it.
func (r *Repo) briefJSON() object {
	return object{"id": r.ID, "node_id": nodeID("R", r.ID), "name": r.name, "full_name": r.fullName(), "private": r.private}
}

// Labels lists the labels that were created through the API.
func (r *Repo) Labels() []string {
	defer r.hub.read()()
	return slices.Clone(r.labels)
}

func (c *call) createLabel() *answer {
	var label struct{ Name string }
	if !c.decode(&label) {
		return badJSON()
	}
	if slices.ContainsFunc(c.repo.labels, func(name string) bool { return strings.EqualFold(name, label.Name) }) {
		refusal := invalid("name", "")
		refusal.body = refusalJSON(refusal.status, "Validation Failed").
			with(object{"errors": []object{{"resource": "Label", "field": "name", "code": "already_exists"}}})
		return refusal
	}
	c.repo.labels = append(c.repo.labels, label.Name)
	return created(c.repo.labelJSON(label.Name))
}
