package ci

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/joho/godotenv"
	"mvdan.cc/sh/v3/shell"

	"github.com/agentfix/agentfix/config"
)

var (
	portMapping = regexp.MustCompile(`(?:^|[ :])(\d+):\d+(?:/tcp)?(?: |$)|published (\d+)`)
	notAServer  = regexp.MustCompile(`admin|exporter|commander|insight|cluster|sentinel|postgrest|proxy`)
	hostName    = regexp.MustCompile(`^[a-zA-Z][\w-]{0,62}$`)
)

// parseContainer returns the service that an image gives, with the settings in its variables or in an action's inputs.
func parseContainer(name, image string, settings []string, ports string) (config.Service, error) {
	service, err := config.ParseService(strings.TrimSuffix(image, ":"), "")
	if family := serviceName.FindString(path.Base(image)); err != nil && family != "" && !notAServer.MatchString(image) {
		service, err = config.ParseService(family, "")
	}
	if err != nil {
		return service, err
	}
	if hostName.MatchString(name) {
		service.Host = name
	}
	if match := portMapping.FindStringSubmatch(ports); match != nil {
		settings = append([]string{"port=" + match[1] + match[2]}, settings...)
	}
	for _, pair := range settings {
		key, content, _ := strings.Cut(pair, "=")
		switch key = strings.ToLower(key); {
		case anyMark.MatchString(content), strings.Contains(key, "empty"), strings.Contains(key, "random"), strings.Contains(key, "container"):
		case strings.HasSuffix(key, "password") && strings.Contains(key, "root"):
			service.RootPassword = content
		case strings.HasSuffix(key, "password"):
			service.Password = content
		case strings.HasSuffix(key, "user"), strings.HasSuffix(key, "username"):
			service.User = content
		case strings.HasSuffix(key, "db"), strings.HasSuffix(key, "database"):
			service.Database = content
		case strings.HasSuffix(key, "port"):
			if port, err := strconv.ParseUint(content, 10, 16); err == nil {
				service.Port = int(port)
			}
		}
	}
	return service, nil
}

func (j *job) addContainer(name, image string, settings []string, ports string) {
	service, err := parseContainer(name, image, settings, ports)
	if err == nil {
		j.needs.Services = append(j.needs.Services, service)
	} else if image != "" && !anyMark.MatchString(image) {
		j.note("starts %s, which agentfix cannot. Tests that need it will fail.", image)
	}
}

// imageToolchain returns the language of an image such as python:3.12-slim.
func imageToolchain(image string) (config.Toolchain, bool) {
	name, tag, _ := strings.Cut(path.Base(image), ":")
	name = strings.NewReplacer("golang", "go", "javascript-", "", "typescript-", "", "eclipse-temurin", "java", "openjdk", "java").Replace(name)
	parts := strings.Split(tag, "-")
	if len(parts) > 1 && len(parts[0]) == 1 && plainVersion.MatchString(parts[1]) {
		parts = parts[1:] // A dev container's own version comes first.
	}
	return config.Toolchain{Name: name, Version: parseVersion(name, parts[0]), Optional: true}, slices.Contains(languageNames, name)
}

func (j *job) addImage(image string) {
	if toolchain, ok := imageToolchain(image); ok {
		j.needs.Toolchains = append(j.needs.Toolchains, toolchain)
	}
}

var composeFiles = []string{
	"compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml",
	"compose.override.yaml", "compose.override.yml", "docker-compose.override.yml", "docker-compose.override.yaml",
}

// composeServices returns the databases in compose files. With no files it reads dir's usual ones, and with no names all services.
func (r *reader) composeServices(dir string, files, names []string) (source string, needs Needs) {
	if files == nil {
		files = composeFiles
	}
	files = r.tree.Existing(dir, files...)
	dotenv, _ := godotenv.Unmarshal(r.tree.Text(dir, ".env")) // Without it, defaults apply.
	expand := func(v value) string {
		// Compose's "${A?}" only complains of an unset variable, which a default may then stand in for.
		expanded, _ := shell.Expand(words(v), func(name string) string { return dotenv[name] })
		return expanded
	}
	merged := object()
	for _, file := range files {
		for _, service := range fields(get(r.parse(file), "services")) {
			definition := get(merged, service.name)
			for _, f := range fields(service.value) {
				definition = with(definition, f.name, f.value)
			}
			merged = with(merged, service.name, definition)
		}
	}
	for _, f := range fields(merged) {
		var settings []string
		environment := get(f.value, "environment")
		for _, variable := range fields(environment) {
			settings = append(settings, variable.name+"="+expand(variable.value))
		}
		if len(settings) == 0 {
			for _, pair := range items(environment) {
				settings = append(settings, expand(pair))
			}
		}
		service, err := parseContainer(f.name, expand(get(f.value, "image")), settings, expand(get(f.value, "ports")))
		if err == nil && (len(names) == 0 || slices.Contains(names, f.name)) {
			needs.Services = append(needs.Services, service)
		}
	}
	return cmp.Or(files...), needs
}

// addDockerCommand takes the databases that "docker compose up" or "docker run" would start.
func (j *job) addDockerCommand(dir string, args []string) {
	var files, settings, operands []string
	ports := ""
	for i := 1; i < len(args); i++ {
		option, content, joined := strings.Cut(args[i], "=")
		if !strings.HasPrefix(option, "-") {
			operands = append(operands, args[i])
			continue
		}
		if !joined && i+1 < len(args) && slices.Contains([]string{"-f", "--file", "-e", "--env", "-p", "--publish", "--name", "-v"}, option) {
			i++
			content = args[i]
		}
		switch option {
		case "-f", "--file":
			files = append(files, content)
		case "-e", "--env":
			settings = append(settings, content)
		case "-p", "--publish":
			ports = content
		}
	}
	if at := slices.Index(operands, "up"); at >= 0 {
		_, needs := j.composeServices(dir, files, operands[at+1:])
		j.needs.Services = append(j.needs.Services, needs.Services...)
	} else if at := slices.IndexFunc(operands, serviceName.MatchString); at >= 0 && operands[0] == "run" {
		j.addContainer("", operands[at], settings, ports)
	}
}
