package prompt

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxNames bounds the files, and the directories, named on one line of the tree.
const maxNames = 60

type directory struct {
	path     string
	files    []string
	children map[string]*directory
	// total counts the files at any depth.
	total int
	open  bool
}

// fileTree shows one directory a line. It opens the shallowest first, until
// its room is used up, and gives the others a count.
func fileTree(paths []string) string {
	root := &directory{path: "./", children: map[string]*directory{}}
	for _, name := range paths {
		root.add(name)
	}
	var opened []*directory
	room := limits.Tree
	for queue := []*directory{root}; len(queue) > 0 && room > 0; queue = queue[1:] {
		dir := queue[0]
		size := len(dir.line())
		if size > room && dir != root {
			continue
		}
		room -= size
		dir.open = true
		opened = append(opened, dir)
		names := slices.Sorted(maps.Keys(dir.children))
		for _, name := range names[:min(len(names), maxNames)] {
			queue = append(queue, dir.children[name])
		}
	}
	slices.SortFunc(opened[1:], func(a, b *directory) int { return strings.Compare(a.path, b.path) })
	var text strings.Builder
	for _, dir := range opened {
		text.WriteString(dir.line())
	}
	return clip(text.String(), limits.Tree)
}

// add takes a file at any depth below d.
func (d *directory) add(file string) {
	for rest := file; ; {
		d.total++
		name, below, nested := strings.Cut(rest, "/")
		if !nested {
			d.files = append(d.files, name)
			return
		}
		if d.children[name] == nil {
			d.children[name] = &directory{path: file[:len(file)-len(below)], children: map[string]*directory{}}
		}
		d, rest = d.children[name], below
	}
}

// line names the directory's files and its closed subdirectories. With neither, it is empty.
func (d *directory) line() string {
	var closed []string
	files := slices.Clone(d.files)
	for i, name := range files[:min(len(files), maxNames)] {
		files[i] = word(name)
	}
	for _, name := range slices.Sorted(maps.Keys(d.children)) {
		if child := d.children[name]; !child.open {
			closed = append(closed, fmt.Sprintf("%s(%d)", word(name+"/"), child.total))
		}
	}
	names := append(atMost(files, "files"), atMost(closed, "directories")...)
	if len(names) == 0 {
		return ""
	}
	return word(d.path) + ": " + strings.Join(names, " ") + "\n"
}

func atMost(names []string, what string) []string {
	if len(names) <= maxNames {
		return names
	}
	return append(names[:maxNames], fmt.Sprintf("(+%d %s)", len(names)-maxNames, what))
}

// word quotes a name that would not read as one word.
func word(name string) string {
	if strings.ContainsAny(name, ` "\`) || !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}
