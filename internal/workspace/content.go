package workspace

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentfix/agentfix/internal/git"
)

// gitContent is what a turn's sandboxes get from git that its commits do not hold. Prepare fills it in.
type gitContent struct {
	// tags are those of the base's history, as lines of a packed-refs file.
	tags []byte
	// lfs are the Git LFS files of the base and the head.
	lfs      []git.LFSFile
	lfsNotes []string
	// fetched is what the base's setup downloads from git hosts.
	fetched []string
}

func (s *Source) loadGitContent(ctx context.Context) (err error) {
	s.gitContent = gitContent{}
	if s.tags, err = s.Repo.PackedTags(ctx, s.Base); err != nil {
		return fmt.Errorf("listing the tags: %w", err)
	}
	return s.fetchLFS(ctx)
}

func (c *gitContent) tagsDigest() string { return digest(string(c.tags)) }

// contentDigest changes when the same commit's tests would see other tags or other Git LFS content.
func (c *gitContent) contentDigest() string { return digest(c.tagsDigest(), digest(c.lfsNotes...)) }

// hasSameContent is false for a build that lacks a Git LFS file which is here now, or may have taken its version from other tags.
func (s *Source) hasSameContent(built build) bool {
	mayReadTags := s.Plan.Setup != "" && !s.Plan.InstallsOnly
	return (!mayReadTags || built.Tags == s.tagsDigest()) && !slices.ContainsFunc(built.SetUp.Pointers, s.Repo.HasLFS)
}
