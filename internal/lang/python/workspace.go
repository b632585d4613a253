package python

import (
	"path"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentfix/agentfix/internal/lang"
)

// uvWorkspace lists patterns for the directories of a workspace's members.
type uvWorkspace struct{ Members, Exclude []string }

// addMembers makes the manifest a workspace's root, which installs for all its members and keeps only its own tests.
func (m *manifest) addMembers(t *lang.Tree, workspace uvWorkspace) {
	if len(workspace.Members) == 0 {
		return
	}
	for _, dir := range t.ProjectDirs("pyproject.toml") {
		matches := func(pattern string) bool { return doublestar.MatchUnvalidated(path.Join(m.dir, pattern), dir) }
		if dir == m.dir || !lang.Within(m.dir, dir) || !slices.ContainsFunc(workspace.Members, matches) || slices.ContainsFunc(workspace.Exclude, matches) {
			continue
		}
		member := readManifest(t, dir)
		member.installer, member.needsInstall = uv, true
		member.namesPytest = member.namesPytest || m.namesPytest
		m.members, m.needsInstall = append(m.members, member), true
		m.extras = lang.Distinct(slices.Concat(m.extras, member.extras))
		m.groups = lang.Distinct(slices.Concat(m.groups, member.groups))
		m.files = append(m.files, path.Join(dir, "pyproject.toml"))
		m.tests = slices.DeleteFunc(m.tests, func(file string) bool { return lang.Within(dir, file) })
	}
}

func (m *manifest) hasMember(dir string) bool {
	return slices.ContainsFunc(m.members, func(member *manifest) bool { return lang.Within(member.dir, dir) })
}

// workspaceProjects has each member tested in its own directory, with its own settings.
func workspaceProjects(t *lang.Tree, m *manifest, ownCommand string) []lang.Project {
	root := pythonProject(t, m, ownCommand)
	var members []lang.Project
	ignored, wantsPytest := "", needsPytest(m, root.Test, ownCommand)
	for _, member := range m.members {
		p := pythonProject(t, member, ownCommand)
		p.Setup = ""
		wantsPytest = wantsPytest || needsPytest(member, p.Test, ownCommand)
		if p.Test != "" {
			ignored += " --ignore " + lang.Quote("./"+lang.Relative(m.dir, member.dir))
		}
		members = append(members, p)
	}
	root.Setup = m.setup(wantsPytest)
	switch {
	case ignored != "" && len(m.tests) == 0:
		root.Test, root.Guessed, root.NoTestsYet = "", false, false
	case len(m.tests) > 0:
		root.Guessed = false
		if root.Test == pytestCommand {
			root.Test += ignored
		}
	}
	return append([]lang.Project{root}, members...)
}
