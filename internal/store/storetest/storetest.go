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

// TakeAway ends every connection to a database that PostgresURL made, and refuses new ones until it is given back.
func TakeAway(tb testing.TB, databaseURL string) (giveBack func()) {
	tb.Helper()
	address, err := url.Parse(databaseURL)
	if err != nil {
		tb.Fatal(err)
	}
	server, name := os.Getenv("AGENTFIX_TEST_DATABASE_URL"), strings.TrimPrefix(address.Path, "/")
	Exec(tb, server, "ALTER DATABASE "+name+" ALLOW_CONNECTIONS false")
	// A connection that is still starting shows only by its lock on the database.
	Exec(tb, server, "SELECT pg_terminate_backend(pid, 10000) FROM pg_locks JOIN pg_database d ON d.oid = objid "+
		"WHERE classid = 'pg_database'::regclass AND datname = '"+name+"'")
	Exec(tb, server, "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = '"+name+"'")
	return func() { Exec(tb, server, "ALTER DATABASE "+name+" ALLOW_CONNECTIONS true") }
}
