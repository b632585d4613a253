package service

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/toolchain"
)

// product is what a service's name stands for.
type product struct {
	// family names its functions in service.bash, which read the settings from standard input.
	family   string
	settings func(Service) string
	// kinds are the servers that can run it, best first.
	kinds     []toolchain.ServerKind
	superuser string
}

var (
	postgres = toolchain.ServerKind{
		Name: "postgres", Title: "PostgreSQL", Banner: regexp.MustCompile(`\(PostgreSQL\) ([\d.]+)`), Conda: "postgresql", Program: "postgres",
		Paths: "/usr/lib/postgresql/*/bin/postgres /usr/pgsql-*/bin/postgres /usr/local/pgsql/bin/postgres /usr/local/bin/postgres /usr/bin/postgres",
	}
	mysql = toolchain.ServerKind{
		Name: "mysql", Title: "MySQL", Banner: regexp.MustCompile(`Ver ([\d.]+)(?:-[^M\s]\S*)? `), Conda: "mysql-server mysql-client", Program: "mysqld",
		Paths: "/usr/sbin/mysqld /usr/libexec/mysqld /usr/local/mysql/bin/mysqld",
	}
	mariadb = toolchain.ServerKind{
		Name: "mariadb", Title: "MariaDB", Banner: regexp.MustCompile(`Ver ([\d.]+)-MariaDB`),
		Paths: "/usr/sbin/mariadbd /usr/libexec/mariadbd /usr/bin/mariadbd",
	}
	redis = toolchain.ServerKind{
		Name: "redis", Title: "Redis", Banner: regexp.MustCompile(` v=([\d.]+)`), Conda: "redis-server", Program: "redis-server",
		Paths: "/usr/bin/redis-server /usr/local/bin/redis-server",
	}
	valkey = toolchain.ServerKind{Name: "valkey", Title: "Valkey", Banner: redis.Banner, Paths: "/usr/bin/valkey-server /usr/local/bin/valkey-server"}
)

var products = map[string]product{
	"postgres": {"postgres", postgresSettings, []toolchain.ServerKind{postgres}, "postgres"},
	"mysql":    {"mysql", mysqlSettings, []toolchain.ServerKind{mysql, mariadb}, "root"},
	"mariadb":  {"mysql", mysqlSettings, []toolchain.ServerKind{mariadb, mysql}, "root"},
	"redis":    {"redis", redisSettings, []toolchain.ServerKind{redis, valkey}, ""},
}

// Server says which programs a service needs.
func Server(s config.Service) (toolchain.Server, error) {
	product, ok := products[s.Name]
	if !ok {
		return toolchain.Server{}, fmt.Errorf("%q is %w", s.Name, config.ErrUnsupportedService)
	}
	server := toolchain.Server{Version: s.Version, Kinds: product.kinds}
	if s.Extension != "" {
		extended := postgres
		extended.Title, extended.Conda = postgres.Title+" with "+s.Extension, postgres.Conda+" "+s.Extension
		extended.Paths = "" // A system's server does not say whether it has the extension.
		server.Kinds = []toolchain.ServerKind{extended, postgres}
	}
	return server, nil
}

func (s Service) passwordOf(user string) string {
	switch {
	case user != "root" || s.Name != "mysql" && s.Name != "mariadb":
		return s.Password
	case s.User == "" || s.User == "root":
		return cmp.Or(s.RootPassword, s.Password)
	}
	return s.RootPassword
}

// postgresSettings returns SQL. The sandbox's own user has a role too, so that a bare psql works.
func postgresSettings(s Service) string {
	name := func(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }
	owner := cmp.Or(s.User, "postgres")
	var sql strings.Builder
	for _, user := range distinct("postgres", "agent", owner) {
		if user != "postgres" {
			fmt.Fprintf(&sql, "CREATE ROLE %s SUPERUSER CREATEDB CREATEROLE REPLICATION LOGIN;\n", name(user))
		}
		fmt.Fprintf(&sql, "ALTER ROLE %s PASSWORD '%s';\n", name(user), strings.ReplaceAll(cmp.Or(s.Password, "postgres"), "'", "''"))
	}
	database := cmp.Or(s.Database, owner)
	for _, database := range distinct("postgres", "agent", database)[1:] {
		fmt.Fprintf(&sql, "CREATE DATABASE %s OWNER %s;\n", name(database), name(owner))
	}
	if s.Extension == "postgis" { // Its image does this. A server without it was already noted.
		fmt.Fprintf(&sql, "\\set ON_ERROR_STOP off\n\\connect %s\nCREATE EXTENSION postgis;\n", name(database))
	}
	return sql.String()
}

// mysqlSettings returns SQL, with one statement on each line.
func mysqlSettings(s Service) string {
	escape := strings.NewReplacer(`\`, `\\`, `'`, `''`, "\n", `\n`).Replace
	var sql strings.Builder
	sql.WriteString("DROP USER IF EXISTS root@'127.0.0.1', root@'::1', root@'sandbox';\n")
	for _, user := range distinct("root", cmp.Or(s.User, "root")) {
		for _, host := range []string{"localhost", "%"} {
			account := fmt.Sprintf("'%s'@'%s'", escape(user), host)
			fmt.Fprintf(&sql, "CREATE USER IF NOT EXISTS %s;\nALTER USER %[1]s IDENTIFIED BY '%s';\nGRANT ALL ON *.* TO %[1]s WITH GRANT OPTION;\n",
				account, escape(s.passwordOf(user)))
		}
	}
	if s.Database != "" {
		fmt.Fprintf(&sql, "CREATE DATABASE IF NOT EXISTS `%s`;\n", strings.ReplaceAll(s.Database, "`", "``"))
	}
	return sql.String()
}

// redisSettings returns lines of redis.conf.
func redisSettings(s Service) string {
	quote := func(text string) string {
		var quoted strings.Builder
		for _, b := range []byte(text) {
			fmt.Fprintf(&quoted, `\x%02x`, b)
		}
		return `"` + quoted.String() + `"`
	}
	var settings string
	if s.Password != "" {
		settings = "requirepass " + quote(s.Password) + "\n"
	}
	if s.User != "" && s.User != "default" {
		password := "nopass"
		if s.Password != "" {
			password = quote(">" + s.Password)
		}
		settings += "user " + quote(s.User) + " on " + password + " allkeys allchannels allcommands\n"
	}
	return settings
}

// distinct keeps the order.
func distinct(words ...string) (kept []string) {
	for _, word := range words {
		if !slices.Contains(kept, word) {
			kept = append(kept, word)
		}
	}
	return kept
}
