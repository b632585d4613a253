package github

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// LackingPermissions lists the wanted permissions that are granted at a lower level or not at all, as "name (level)".
func LackingPermissions(wanted, granted map[string]string) (missing []string) {
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if !allows(granted[name], wanted[name]) {
			missing = append(missing, fmt.Sprintf("%s (%s)", name, wanted[name]))
		}
	}
	return missing
}

// lackingToPublish names the write permissions that publishing a change takes, and that are not granted.
func lackingToPublish(granted map[string]string) []string {
	needed := []string{"contents", "issues", "pull_requests", "checks"}
	return slices.DeleteFunc(needed, func(name string) bool { return allows(granted[name], "write") })
}

// allows reports whether one level of a permission includes another.
func allows(granted, wanted string) bool {
	levels := []string{"read", "write", "admin"}
	return slices.Index(levels, granted) >= slices.Index(levels, wanted)
}

// CheckInstallation has an installation issue a token, which it discards,
// and names the write permissions that agentfix needs and the token lacked.
func (a *App) CheckInstallation(ctx context.Context, id int64) (missing []string, err error) {
	minted, err := callAsApp[mintedToken](ctx, a, post(accessTokensPath(id), struct{}{}))
	if err != nil {
		return nil, err
	}
	return lackingToPublish(minted.Permissions), nil
}

// MissingPermissions names, as app.yml spells them, the write permissions that the installation lacks.
// A personal token does not tell, so it lacks none.
func (r *Repo) MissingPermissions(ctx context.Context) (missing []string, err error) {
	// A token keeps the permissions that it was made with, and more may have been granted since.
	for _, renew := range []bool{false, true} {
		token, err := r.client.tokens.get(ctx, renew)
		if err != nil || len(token.permissions) == 0 {
			return nil, err
		}
		if missing = lackingToPublish(token.permissions); len(missing) == 0 {
			return nil, nil
		}
	}
	return missing, nil
}
