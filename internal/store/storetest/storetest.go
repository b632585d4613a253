// Package storetest gives tests a PostgreSQL database of their own.
package storetest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// PostgresURL makes an empty database on the server that AGENTFIX_TEST_DATABASE_URL names.
// Without that variable the test is skipped or, with CI=true, fails.
func PostgresURL(tb testing.TB) string {
	tb.Helper()
	server := os.Getenv("AGENTFIX_TEST_DATABASE_URL")
	if server == "" && os.Getenv("CI") == "true" {
		tb.Fatal("AGENTFIX_TEST_DATABASE_URL is not set")
	}
	if server == "" {
		tb.Skip("set AGENTFIX_TEST_DATABASE_URL to test with PostgreSQL")
	}
	address, err := url.Parse(server)
	if err != nil {
		tb.Fatal(err)
	}
	name := "agentfix_" + strings.ToLower(rand.Text())
	Exec(tb, server, "CREATE DATABASE "+name)
	tb.Cleanup(func() { Exec(tb, server, "DROP DATABASE "+name+" WITH (FORCE)") })
	address.Path = name
	return address.String()
}

// Exec runs a statement on a connection of its own.
func Exec(tb testing.TB, databaseURL, statement string) {
	tb.Helper()
	ctx := context.WithoutCancel(tb.Context())
	conn, err := pgx.Connect(ctx, databaseURL)
	if err != nil {
		tb.Fatal(err)
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, statement); err != nil {
		tb.Fatal(err)
	}
}
