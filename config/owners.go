package config

import (
	"path"
	"slices"
	"strings"
)

// Serves reports whether the server may spend anything on a repository.
// With no allowed owners, only the account that owns the App is served.
func (s Server) Serves(appOwner, owner, name string) bool {
	if len(s.AllowedOwners) == 0 {
		return strings.EqualFold(appOwner, owner)
	}
	return slices.ContainsFunc(s.AllowedOwners, func(pattern string) bool {
		if !strings.Contains(pattern, "/") {
			pattern += "/*"
		}
		matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(owner+"/"+name))
		return matched
	})
}
