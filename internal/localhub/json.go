package localhub

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"net/url"
	"strings"
	"time"

	"github.com/samber/lo"
)

// object is a JSON object on its way out. GitHub's have scores of required fields that nobody here reads,
// and structs would spell each one out twice.
type object map[string]any

// epoch stands in for the times that the hub does not track.
var epoch = time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)

func (o object) with(more object) object {
	maps.Copy(o, more)
	return o
}

// set gives one value to several fields, named with spaces between them.
func (o object) set(value any, names string) object {
	for name := range strings.FieldsSeq(names) {
		o[name] = value
	}
	return o
}

// urls adds a field NAME_url under base for each name.
func (o object) urls(base, names string) object {
	for name := range strings.FieldsSeq(names) {
		o[name+"_url"] = base + "/" + name
	}
	return o
}

// links is a _links object whose every entry, named with spaces between them, leads to base.
func links(base, names string) object { return object{}.set(object{"href": base}, names) }

// orNull gives null for a zero value.
func orNull[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

// encode is only for this package's own values.
func encode(value any) []byte { return lo.Must(json.Marshal(value)) }

func nodeID(kind string, id int64) string { return fmt.Sprintf("%s_%d", kind, id) }

// entity starts an object with the fields that nearly all of GitHub's have.
func entity(kind string, id int64, apiURL, webURL string) object {
	return object{"id": id, "node_id": nodeID(kind, id), "url": apiURL, "html_url": webURL}
}

func (h *Hub) userJSON(u *User) object {
	name := url.PathEscape(u.Login)
	api := h.URL + APIPath + "/users/" + name
	return entity("U", u.ID, api, h.URL+"/"+name).
		with(object{"login": u.Login, "type": u.Type, "site_admin": false, "gravatar_id": ""}).
		urls(api, "avatar events followers following gists organizations received_events repos starred subscriptions")
}

func (h *Hub) loginJSON(login string) object { return h.userJSON(h.user(login)) }

func (h *Hub) appJSON(slug string) object {
	id := int64(AppID)
	if slug != AppSlug {
		id = h.user(slug + "[bot]").ID
	}
	home := h.URL + "/apps/" + slug
	return object{
		"id": id, "node_id": nodeID("A", id), "slug": slug, "name": slug, "owner": h.loginJSON(h.app.owner), "description": nil,
		"external_url": home, "html_url": home, "created_at": epoch, "updated_at": epoch,
		"permissions": h.app.Permissions, "events": h.app.Events,
	}
}

func (h *Hub) installationJSON(in *installation) object {
	// GitHub's description wants the account to be a user and an enterprise at once.
	account := h.userJSON(in.account).set(in.account.Login, "name slug").set(epoch, "created_at updated_at")
	o := object{
		"id": in.id, "app_id": AppID, "app_slug": AppSlug, "account": account,
		"target_id": in.account.ID, "target_type": in.account.Type, "repository_selection": "selected",
		"permissions": in.permissions, "events": h.app.Events, "created_at": epoch, "updated_at": epoch,
	}.set(nil, "single_file_name suspended_by suspended_at").
		urls(fmt.Sprintf("%s%s/app/installations/%d", h.URL, APIPath, in.id), "access_tokens html repositories")
	if in.suspended {
		o["suspended_at"] = h.now()
	}
	return o
}

func (r *Repo) webURL(format string, args ...any) string {
	return r.hub.URL + "/" + r.fullName() + fmt.Sprintf(format, args...)
}

func (r *Repo) apiURL(format string, args ...any) string {
	return r.hub.URL + APIPath + "/repos/" + r.fullName() + fmt.Sprintf(format, args...)
}

func (r *Repo) json() object {
	return entity("R", r.ID, r.apiURL(""), r.webURL("")).with(object{
		"name": r.name, "full_name": r.fullName(), "owner": r.hub.userJSON(r.owner), "default_branch": r.defaultBranch,
		"private": r.private, "archived": r.archived, "fork": r.parent != nil, "has_issues": true,
		// A multi-select property, which some libraries cannot decode.
		"custom_properties": object{"teams": []string{"platform", "tools"}},
	}).
		set(r.webURL(".git"), "clone_url git_url ssh_url svn_url").
		set(epoch, "created_at updated_at pushed_at").
		set(nil, "description homepage language license mirror_url").
		set(false, "disabled has_discussions has_downloads has_pages has_projects has_wiki").
		set(0, `forks forks_count network_count open_issues open_issues_count size stargazers_count subscribers_count
			watchers watchers_count`).
		urls(r.apiURL(""), `archive assignees blobs branches collaborators comments commits compare contents contributors
			deployments downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels
			languages merges milestones notifications pulls releases stargazers statuses subscribers subscription tags teams trees`)
}

// authorJSON gives the fields that say who wrote something. The association is a poor guide on purpose:
// as on GitHub, it does not show who can write.
func (r *Repo) authorJSON(login string) object {
	association := "NONE"
	if role := r.role(r.hub.user(login)); role.atLeast(Write) {
		association = "CONTRIBUTOR"
	} else if role != None {
		association = "MEMBER"
	}
	return object{"user": r.hub.loginJSON(login), "author_association": association}
}

func (r *Repo) labelJSON(name string) object {
	id := int64(crc32.ChecksumIEEE([]byte(name)))
	return object{
		"id": id, "node_id": nodeID("LA", id), "url": r.apiURL("/labels/%s", url.PathEscape(name)), "name": name,
		"description": "", "color": "ededed", "default": false, "archived_at": nil, "archived_by": nil,
	}
}
