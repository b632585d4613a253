package github

import "context"

type guardKey struct{}

// Guarded has check asked at the last moment before each request, and before git is given a token.
// An error from it is returned in place of the request.
func Guarded(ctx context.Context, check func(context.Context) error) context.Context {
	return context.WithValue(ctx, guardKey{}, check)
}

func (c *client) guardedToken(ctx context.Context, renew bool) (*token, error) {
	token, err := c.tokens.get(ctx, renew)
	if check, ok := ctx.Value(guardKey{}).(func(context.Context) error); ok && err == nil {
		err = check(ctx)
	}
	return token, err
}
