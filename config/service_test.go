package config_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfix/agentfix/config"
)

func TestServicesAreReadInEveryNaturalForm(t *testing.T) {
	postgres16 := config.Service{Name: "postgres", Version: "16"}
	for text, want := range map[string][]config.Service{
		"[postgres, redis]":                         {{Name: "postgres"}, {Name: "redis"}},
		"postgres:16":                               {postgres16},
		"postgresql@16, valkey/valkey:8":            {postgres16, {Name: "redis"}},
		"{postgres: 16, redis: true, mysql: false}": {postgres16, {Name: "redis"}},
		"\n  - postgres: 16\n  - mariadb: 10.10":    {postgres16, {Name: "mariadb", Version: "10.10"}},
		"[{name: postgres, version: 16}]":           {postgres16},
		"{db: {image: 'postgres:16-alpine'}}":       {{Name: "postgres", Version: "16", Host: "db"}},
		"localhost:5000/bitnami/redis:7.2":          {{Name: "redis", Version: "7.2"}},
		"postgis/postgis:16-3.4":                    {{Name: "postgres", Version: "16", Extension: "postgis"}},
		"pgvector/pgvector:0.8.0-pg17":              {{Name: "postgres", Version: "17", Extension: "pgvector"}},
		"{mysql: {version: 8.0, port: 3307, user: u, password: p, database: d, root_password: r}}": {
			{Name: "mysql", Version: "8.0", Port: 3307, User: "u", Password: "p", Database: "d", RootPassword: "r"},
		},
	} {
		if diff := cmp.Diff(want, configured(t, "services: "+text).Services); diff != "" {
			t.Errorf("%s (-want +got):\n%s", text, diff)
		}
	}
}

func TestBadServicesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"[mongo]":                  `"mongo", which is not a supported service`,
		"{postgres: {pasword: x}}": `"pasword"`,
		"{redis: {port: 80}}":      "1024 to 65535",
		"{redis: {host: a b}}":     "not a host name",
		"{redis: '>= 7'}":          "not a version",
		"{redis: [7]}":             "has a list",
		"[mysql, mariadb]":         "two services on port 3306",
	} {
		_, err := config.LoadPolicy(tree(map[string]string{".ai/config.yaml": "services: " + text}))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	if _, err := config.ParseService("elasticsearch", "8"); !errors.Is(err, config.ErrUnsupportedService) {
		t.Errorf("got %v, want ErrUnsupportedService", err)
	}
}
