package localhub

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

const tokenLife = time.Hour

// User is an account.
type User struct {
	ID    int64
	Login string
	// Type is "User", "Bot" or "Organization".
	Type string
}

// Role is someone's access to a repository.
type Role string

// The roles, weakest first.
const (
	None     Role = "none"
	Read     Role = "read"
	Triage   Role = "triage"
	Write    Role = "write"
	Maintain Role = "maintain"
	Admin    Role = "admin"
)

func (r Role) atLeast(other Role) bool {
	order := []Role{Read, Triage, Write, Maintain, Admin}
	return slices.Index(order, r) >= slices.Index(order, other)
}

// installation is the App's installation on one account.
type installation struct {
	id          int64
	account     *User
	permissions map[string]Role
	suspended   bool
}

// token is an installation's token or, with no installation, a person's.
type token struct {
	user         *User
	installation *installation
	// repos is empty for a token that opens all of its installation's repositories.
	repos       []*Repo
	permissions map[string]Role
	expires     time.Time
}

// User returns an account.
func (h *Hub) User(login string) User {
	defer h.lock()()
	return *h.user(login)
}

// PersonalToken makes a token that can do whatever the person can, except to push workflows.
func (h *Hub) PersonalToken(login string) string {
	defer h.lockToChange()()
	value := "ghp_" + rand.Text()
	h.tokens[value] = &token{user: h.user(login)}
	return value
}

// Tokens lists every token made so far, so that a test can look for leaks.
func (h *Hub) Tokens() []string {
	defer h.lock()()
	return slices.Sorted(maps.Keys(h.tokens))
}

// SetPermission changes one permission, such as "contents", of the installation on an account
// to None, Read or Write. Tokens keep the permissions that they were made with.
func (h *Hub) SetPermission(owner, name string, level Role) {
	defer h.lockToChange()()
	permissions := h.installation(owner).permissions
	if permissions[name] = level; level == None {
		delete(permissions, name)
	}
}

// Suspend suspends the installation on an account: it gets no token and no webhook, and its tokens stop working.
func (h *Hub) Suspend(owner string) {
	defer h.lockToChange()()
	in := h.installation(owner)
	in.suspended = true
	h.emitInstallation(in, "installation", object{"action": "suspend"})
}

func (h *Hub) user(login string) *User {
	key := strings.ToLower(login)
	if h.users[key] == nil {
		h.users[key] = &User{ID: h.newID(), Login: login, Type: "User"}
		if strings.HasSuffix(login, "[bot]") || login == copilot {
			h.users[key].Type = "Bot"
		}
	}
	return h.users[key]
}

// copilot is the one bot whose login bears no mark, and which cannot be looked up.
const copilot = "Copilot"

func (h *Hub) organization(login string) *User {
	_, known := h.users[strings.ToLower(login)]
	account := h.user(login)
	if !known {
		account.Type = "Organization"
	}
	return account
}

func (h *Hub) installation(owner string) *installation {
	account := h.organization(owner)
	if h.installations[account.Login] == nil {
		h.installations[account.Login] = &installation{id: h.newID(), account: account, permissions: maps.Clone(h.app.Permissions)}
	}
	return h.installations[account.Login]
}

// newInstallationToken makes a token in GitHub's long form, dots and dashes included.
func (h *Hub) newInstallationToken(in *installation, repos []*Repo, permissions map[string]Role) (string, *token) {
	value := fmt.Sprintf("ghs_%d_%s.%s-%s", AppID, rand.Text(), rand.Text(), rand.Text())
	h.tokens[value] = &token{
		user: h.user(Bot), installation: in, repos: repos, permissions: maps.Clone(permissions), expires: h.now().Add(tokenLife),
	}
	return value, h.tokens[value]
}
