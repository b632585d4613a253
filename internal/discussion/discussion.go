// Package discussion reads from GitHub what a turn should know: the issue,
// the feedback on its pull request, and its failed checks.
//
// It decides whose words reach the model. Those are the author, people
// with write access and the bots that a repository lists, and nobody else.
// Text that a reader of the page cannot see is dropped.
package discussion

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/agentfix/agentfix/internal/github"
)

const lookupsAtOnce = 8

// Reader reads one repository. It remembers permissions, so it should not outlive a turn.
type Reader struct {
	github *github.Repo
	self   string

	mu      sync.Mutex
	writers map[string]bool
}

// NewReader returns a Reader. Self is the login under which agentfix acts, if it has one of its own.
func NewReader(repo *github.Repo, self string) *Reader {
	return &Reader{github: repo, self: self, writers: map[string]bool{}}
}

// CanWrite reports whether the account is a person with write access.
func (r *Reader) CanWrite(ctx context.Context, user github.User) (bool, error) {
	err := r.loadAccess(ctx, []github.User{user})
	return r.isWriter(user), err
}

// KnowWriter spares a look-up of someone whom GitHub has just said to have write access.
func (r *Reader) KnowWriter(login string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writers[login] = true
}

// loadAccess asks GitHub about those of the users that are not known yet.
func (r *Reader) loadAccess(ctx context.Context, users []github.User) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(lookupsAtOnce)
	for _, user := range lo.UniqBy(users, func(user github.User) string { return user.Login }) {
		r.mu.Lock()
		_, known := r.writers[user.Login]
		r.mu.Unlock()
		if known || user.Login == "" || user.IsBot() {
			continue
		}
		group.Go(func() error {
			writes, err := r.github.CanWrite(ctx, user.Login)
			// GitHub tells only those who can push who else can, and a personal token may not be one of them.
			mayNotAsk := r.self == "" && github.IsRefusal(err)
			if err != nil && !mayNotAsk {
				return fmt.Errorf("checking the access of %s: %w", user.Login, err)
			}
			r.mu.Lock()
			defer r.mu.Unlock()
			r.writers[user.Login] = writes
			return nil
		})
	}
	return group.Wait()
}

func (r *Reader) isWriter(user github.User) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return !user.IsBot() && r.writers[user.Login]
}

func (r *Reader) isSelf(user github.User) bool {
	return r.self != "" && strings.EqualFold(user.Login, r.self)
}
