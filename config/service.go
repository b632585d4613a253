package config

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Service is a database that runs inside each sandbox. What is empty has the default of its usual container image.
type Service struct {
	// Name is "postgres", "mysql", "mariadb" or "redis".
	Name    string
	Version string
	// Extension is "postgis" or "pgvector", for a PostgreSQL that has it.
	Extension string
	Port      int
	// Host is a name by which the tests reach it, beside localhost.
	Host                     string
	User, Password, Database string
	// RootPassword is for MySQL and MariaDB, which have a root user beside User.
	RootPassword string
}

// ErrUnsupportedService is wrapped by the error for a service that cannot be started.
var ErrUnsupportedService = errors.New("not a supported service (postgres, mysql, mariadb or redis)")

// serviceNames has the last part of the usual images' names.
var serviceNames = map[string]Service{
	"postgres": {Name: "postgres"}, "postgresql": {Name: "postgres"},
	"postgis": {Name: "postgres", Extension: "postgis"}, "pgvector": {Name: "postgres", Extension: "pgvector"},
	"mysql": {Name: "mysql"}, "mysql-server": {Name: "mysql"}, "mariadb": {Name: "mariadb"},
	"redis": {Name: "redis"}, "redis-server": {Name: "redis"}, "valkey": {Name: "redis"},
}

var (
	imageTag = regexp.MustCompile(`^\w[\w.-]*$`)
	// tagVersion finds the version in tags such as 16-alpine and 0.8.0-pg16.
	tagVersion = regexp.MustCompile(`^(?:.*\bpg(\d+)|v?(\d+(?:\.\d+)*))`)
	hostName   = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,252}$`)
)

// ParseService reads a service's name, or an image's such as "bitnami/redis" or "postgres:16-alpine".
// A version that is not empty overrules the image's tag. An error completes the sentence "`services` ...".
func ParseService(name, version string) (Service, error) {
	image, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(name)), "@sha256:")
	base, tag, _ := strings.Cut(path.Base(strings.ReplaceAll(image, "@", ":")), ":")
	tag = cmp.Or(strings.ToLower(version), tag, "latest")
	s, ok := serviceNames[base]
	if !ok {
		return Service{}, fmt.Errorf("has %q, which is %w", name, ErrUnsupportedService)
	}
	if !imageTag.MatchString(tag) {
		return Service{}, fmt.Errorf("has %q for %s, which is not a version such as 16", tag, base)
	}
	switch match := tagVersion.FindStringSubmatch(tag); {
	case match == nil, base == "valkey": // Valkey's numbers are not Redis's.
	case match[1] != "" || base == "pgvector" && strings.HasPrefix(match[2], "0."):
		s.Version = match[1]
	default:
		s.Version = match[2]
	}
	return s, nil
}

// ListenPort returns Port, or the service's usual one.
func (s Service) ListenPort() int {
	return cmp.Or(s.Port, map[string]int{"postgres": 5432, "mysql": 3306, "mariadb": 3306, "redis": 6379}[s.Name])
}

func (p *Policy) readServices(node *yaml.Node) error {
	p.Services = nil
	if err := p.addServices(node); err != nil {
		return err
	}
	for i, s := range p.Services {
		if slices.ContainsFunc(p.Services[:i], func(other Service) bool { return other.ListenPort() == s.ListenPort() }) {
			return fmt.Errorf("has two services on port %d", s.ListenPort())
		}
	}
	return nil
}

func (p *Policy) addServices(node *yaml.Node) (err error) {
	add := func(s Service, failure error) { p.Services, err = append(p.Services, s), cmp.Or(err, failure) }
	switch {
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			err = cmp.Or(err, p.addServices(resolve(item)))
		}
	case node.Kind == yaml.ScalarNode:
		for item := range strings.FieldsFuncSeq(node.Value, func(r rune) bool { return r == ',' || r == '\n' }) {
			name, version, _ := strings.Cut(strings.TrimSpace(item), " ")
			add(ParseService(name, strings.TrimSpace(version)))
		}
	case hasKey(node, "name") || hasKey(node, "image"):
		add(readService("", node))
	default:
		for pair := range slices.Chunk(node.Content, 2) {
			if value := resolve(pair[1]); value.ShortTag() != "!!bool" || strings.EqualFold(value.Value, "true") {
				add(readService(pair[0].Value, value))
			}
		}
	}
	return err
}

// readService reads what follows a service's name: nothing, a version or settings.
func readService(name string, node *yaml.Node) (Service, error) {
	if node.Kind == yaml.SequenceNode {
		return Service{}, fmt.Errorf("has a list for %s, which takes a version or settings", name)
	}
	if node.Kind == yaml.ScalarNode {
		if isNull(node) {
			return ParseService(name, "")
		}
		return ParseService(name, node.Value)
	}
	var s Service
	var image, version, port string
	fields := map[string]*string{
		"name": &name, "image": &image, "version": &version, "port": &port, "host": &s.Host,
		"user": &s.User, "password": &s.Password, "database": &s.Database, "root_password": &s.RootPassword,
	}
	err := pairs(node, "", func(key, value string) error {
		if fields[key] == nil {
			return fmt.Errorf("has the setting %q, which is not version, port, host, user, password, database or root_password", key)
		}
		*fields[key] = value
		return nil
	})
	if err != nil {
		return Service{}, err
	}
	if image != "" { // As in a compose file, the name is then the host's.
		s.Host = cmp.Or(s.Host, name)
	}
	kind, err := ParseService(cmp.Or(image, name), version)
	if err != nil {
		return Service{}, err
	}
	s.Name, s.Version, s.Extension = kind.Name, kind.Version, kind.Extension
	if s.Port, err = strconv.Atoi(cmp.Or(port, "0")); err != nil || port != "" && (s.Port < 1024 || s.Port > 65535) {
		return Service{}, fmt.Errorf("has the port %q for %s, which is not a number from 1024 to 65535", port, s.Name)
	}
	if s.Host != "" && !hostName.MatchString(s.Host) {
		return Service{}, fmt.Errorf("has the host %q for %s, which is not a host name", s.Host, s.Name)
	}
	return s, nil
}
