package localhub

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v4"
)

// sharedKey is made once for each process, because that is slow.
var sharedKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// access is the permission that a request needs.
type access struct {
	permission string
	level      Role
}

// credential is the token or JWT of a request, however it was sent.
func credential(req *http.Request) string {
	if _, password, ok := req.BasicAuth(); ok {
		return password
	}
	_, value, _ := strings.Cut(req.Header.Get("Authorization"), " ")
	return value
}

func (h *Hub) checkJWT(req *http.Request) *response {
	var claims jwt.RegisteredClaims
	parser := jwt.NewParser(jwt.WithValidMethods([]string{"RS256"}), jwt.WithoutClaimsValidation())
	_, err := parser.ParseWithClaims(credential(req), &claims, func(*jwt.Token) (any, error) { return h.key.Public(), nil })
	now := time.Now().Add(h.skew)
	switch {
	case err != nil || claims.Issuer != strconv.Itoa(AppID):
		return refuse(http.StatusUnauthorized, "A JSON web token could not be decoded")
	case !claims.VerifyIssuedAt(now, true):
		return refuse(http.StatusUnauthorized, "'Issued at' claim ('iat') must be in the past")
	case !claims.VerifyExpiresAt(now, true):
		return refuse(http.StatusUnauthorized, "'Expiration time' claim ('exp') must be in the future")
	case claims.ExpiresAt.Sub(now) > 10*time.Minute:
		return refuse(http.StatusUnauthorized, "'Expiration time' claim ('exp') is too far in the future")
	}
	return nil
}

// authenticate gives a nil token for a request that has none.
func (h *Hub) authenticate(req *http.Request) (*token, *response) {
	value := credential(req)
	t := h.tokens[value]
	switch {
	case value == "":
		return nil, nil
	case t == nil || !t.expires.IsZero() && !h.now().Before(t.expires):
		return nil, refuse(http.StatusUnauthorized, "Bad credentials")
	case t.installation != nil && t.installation.suspended:
		return nil, suspended()
	}
	return t, nil
}

func suspended() *response {
	return refuse(http.StatusForbidden, "This installation has been suspended")
}

// authorize gives GitHub's refusal, or nil. A private repository is hidden from those who may not see it.
func (r *Repo) authorize(t *token, n access) *response {
	var member, allowed bool
	switch {
	case t == nil:
	case t.installation != nil:
		member = t.installation == r.installation && (len(t.repos) == 0 || slices.Contains(t.repos, r))
		allowed = member && t.permissions[n.permission].atLeast(n.level)
	default:
		role := r.role(t.user)
		member = role != None
		anyoneMay := n.level == Read || n.permission == "issues"
		allowed = anyoneMay || role.atLeast(Write) && n.permission != "checks"
	}
	switch {
	case r.private && !member:
		return notFound()
	case n.level == Write && r.archived:
		return refuse(http.StatusForbidden, "Repository was archived so is read-only.")
	case allowed, n.level == Read && !r.private && n.permission != "actions":
		return nil
	case t == nil:
		return unauthenticated()
	case t.installation == nil:
		return refuse(http.StatusForbidden, "Resource not accessible by personal access token")
	}
	return refuse(http.StatusForbidden, "Resource not accessible by integration")
}

func getApp(c *call) *response { return ok(c.appJSON(AppSlug)) }

func getInstallation(c *call) *response {
	if c.repo.installation == nil {
		return notFound()
	}
	return ok(c.installationJSON(c.repo.installation))
}

func createToken(c *call) *response {
	in := find(c.sortedInstallations(), func(in *installation) bool { return in.id == c.id("id") })
	var asked struct {
		Names       []string        `json:"repositories"`
		IDs         []int64         `json:"repository_ids"`
		Permissions map[string]Role `json:"permissions"`
	}
	switch {
	case in == nil:
		return notFound()
	case in.suspended:
		return suspended()
	case len(c.body) > 0 && !c.decode(&asked):
		return badJSON()
	}
	repos := filter(c.repos, func(r *Repo) bool {
		return r.installation == in && (slices.Contains(asked.IDs, r.ID) ||
			slices.ContainsFunc(asked.Names, func(name string) bool { return strings.EqualFold(name, r.name) }))
	})
	if len(repos) != len(asked.IDs)+len(asked.Names) {
		return unprocessable("There is at least one repository that does not exist or is not accessible to the parent installation.")
	}
	for name, level := range asked.Permissions {
		if !in.permissions[name].atLeast(level) {
			return unprocessable("The permissions requested are not granted to this installation.")
		}
	}
	if asked.Permissions == nil {
		asked.Permissions = in.permissions
	}
	value, t := c.newInstallationToken(in, repos, asked.Permissions)
	return created(object{
		"token": value, "expires_at": t.expires, "permissions": t.permissions,
		"repository_selection": "selected", "repositories": each(repos, (*Repo).json),
	})
}

func getUser(c *call) *response {
	return ok(c.userJSON(c.account).with(object{"user_view_type": "public", "created_at": epoch, "updated_at": epoch}).
		set(nil, "name bio blog company email hireable location").
		set(0, "followers following public_gists public_repos"))
}

func getPermission(c *call) *response {
	role := c.repo.role(c.account)
	if role == None && !c.repo.private && c.account.Type != "Bot" {
		role = Read
	}
	permission := cmp.Or(map[Role]Role{Triage: Read, Maintain: Write}[role], role)
	return ok(object{"permission": permission, "role_name": role, "user": c.userJSON(c.account).with(object{"role_name": role})})
}
