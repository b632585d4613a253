package node

import "github.com/agentfix/agentfix/internal/lang/scan"

// jsScope is what is known about the brackets that a walk is in.
type jsScope struct {
	object, class bool
	// classNext says that the next braces are the body of a class.
	classNext bool
	// colons counts the "?" that wait for a colon, and inCase says that a "case" does.
	colons int
	inCase bool
}

// jsWalk visits the tokens that are not in types, where "name: () => a" is no function.
type jsWalk struct {
	*scan.File
	scopes []jsScope
	found  []scan.Function
	// value is the index at which the value after the latest colon starts.
	value int
	// owner is the name before the latest type annotation, which ends before annotationEnd.
	owner, annotationEnd int
	// named is the index of the "function" that was listed under the name it is assigned to.
	named int
}

func jsFunctions(f *scan.File) []scan.Function {
	w := jsWalk{File: f, scopes: []jsScope{{}}, value: -1, named: -1}
	for i := 0; i < len(f.Tokens); {
		i = max(w.visit(i), i+1)
	}
	return w.found
}

// visit looks at a token, and returns where to go on if that is not the next one.
func (w *jsWalk) visit(i int) (next int) {
	scope := &w.scopes[len(w.scopes)-1]
	if (scope.class || scope.object) && w.method(i) || w.OneOf(i-1, ". ?.") && w.IsName(i) {
		return w.open(i)
	}
	switch w.At(i) {
	case "class":
		scope.classNext = w.IsName(i+1) || w.At(i+1) == "{"
	case "case":
		scope.inCase = !scope.object && !scope.class
	case "?":
		if !w.OneOf(i+1, ": , ) = ;") {
			scope.colons++
		}
	case ":":
		return w.colon(i, scope)
	case "=":
		if w.annotationEnd == i {
			w.assigned(w.owner, i+1)
		} else {
			w.assigned(i-1, i+1)
		}
	case "default":
		if w.At(i-1) == "export" {
			w.assigned(i, i+1)
		}
	case "function":
		if name, body := w.functionKeyword(i); name >= 0 && body >= 0 && w.named != i {
			w.found = append(w.found, w.Block(w.At(name), i, body, jsEntry(w.File, body+1)))
		}
	case "as", "satisfies":
		if w.At(i-1) != "function" && (!w.Token(i).First && w.Token(i+1).Kind != scan.Punctuation || w.At(i+1) == "{") {
			return w.afterType(i + 1)
		}
	case "type":
		if equals := w.AfterAngles(i + 2); w.IsName(i+1) && !w.Token(i+1).First && w.At(equals) == "=" {
			return w.afterType(equals + 1)
		}
	case "<":
		if end := w.AfterAngles(i); w.OneOf(end, "( { extends implements") {
			return end
		}
	}
	return w.open(i)
}

// open keeps track of the scopes.
func (w *jsWalk) open(i int) (next int) {
	last := len(w.scopes) - 1
	switch w.At(i) {
	case "{":
		class := w.scopes[last].classNext
		w.scopes[last].classNext = false
		object := i == w.value || w.OneOf(i-1, "= ( [ , ? || && ?? ... return default yield await")
		w.scopes = append(w.scopes, jsScope{class: class, object: object && !class})
	case "(", "[":
		w.scopes = append(w.scopes, jsScope{})
	case ")", "]", "}":
		w.scopes = w.scopes[:max(last, 1)]
	}
	return i + 1
}

func (w *jsWalk) colon(i int, scope *jsScope) (next int) {
	switch {
	case scope.colons > 0:
		scope.colons--
		w.value = i + 1
	case scope.inCase:
		scope.inCase = false
	case scope.object && w.At(i-1) != ")":
		w.value = i + 1
		w.assigned(i-1, i+1)
	case w.At(i-1) != "default":
		w.owner, w.annotationEnd = i-1, w.afterType(i+1)
		if w.OneOf(w.owner, "? !") {
			w.owner--
		}
		return w.annotationEnd
	}
	return i + 1
}

// method lists the method whose name starts at i, if there is one.
func (w *jsWalk) method(i int) bool {
	if w.Token(i).Kind == scan.Punctuation && w.At(i) != "[" || w.At(i) == "function" || w.OneOf(i-1, "function extends . : =") || w.At(i-2) == "function" {
		return false
	}
	body := w.afterSignature(w.After(i))
	if w.At(body) != "{" {
		return false
	}
	name := w.Unquoted(i)
	if w.At(i) == "[" {
		name = w.Unquoted(w.After(i) - 2)
	}
	w.found = append(w.found, w.Block(name, w.Annotated(i), body, jsEntry(w.File, body+1)))
	return true
}

// assigned lists the value that starts at i under a name, if it is a function.
func (w *jsWalk) assigned(name, i int) {
	if w.Token(name).Kind != scan.Word && !w.IsLiteral(name) {
		return
	}
	if w.At(i) == "async" && w.At(i+1) != "=>" {
		i++
	}
	if w.At(i) == "function" {
		if own, body := w.functionKeyword(i); body >= 0 && (own < 0 || w.At(name) != "exports" && w.At(name-1) != "export") {
			w.named = i
			w.found = append(w.found, w.Block(w.Unquoted(name), name, body, jsEntry(w.File, body+1)))
		}
		return
	}
	arrow := i + 1
	if !w.IsName(i) {
		arrow = w.afterSignature(i)
	}
	switch {
	case w.At(arrow) != "=>":
	case w.At(arrow+1) == "{":
		w.found = append(w.found, w.Block(w.Unquoted(name), name, arrow+1, jsEntry(w.File, arrow+2)))
	default:
		w.found = append(w.found, w.Function(w.Unquoted(name), name, w.ExpressionEnd(arrow+1), w.PrefixOf(arrow+1)))
	}
}

// functionKeyword finds the name and the body that follow "function". Either may be -1.
func (w *jsWalk) functionKeyword(i int) (name, body int) {
	if name, i = -1, i+1; w.At(i) == "*" {
		i++
	}
	if w.IsName(i) {
		name, i = i, i+1
	}
	if body = w.afterSignature(i); w.At(body) != "{" {
		return name, -1
	}
	return name, body
}

// afterSignature steps over parameters and their types, or returns -1 if none start at i.
func (w *jsWalk) afterSignature(i int) int {
	if i = w.AfterAngles(i); w.At(i) != "(" {
		return -1
	}
	if i = w.After(i); w.At(i) == ":" {
		return w.afterType(i + 1)
	}
	return i
}

// afterType steps over a type of TypeScript or Flow.
func (w *jsWalk) afterType(i int) int {
	conditions := 0
	for n := 0; w.MaySearch(n); n++ {
		if w.OneOf(i, "| & - ? keyof typeof readonly new abstract unique infer asserts") {
			i++
			continue
		}
		operand := w.AfterAngles(i)
		if w.Token(operand).Kind == scan.Punctuation && !w.OneOf(operand, "( [ {") {
			return i
		}
		i = w.After(operand)
		for n := 0; w.MaySearch(n) && !w.Token(i).First; n++ {
			if w.At(i) == "[" || w.At(i) == "(" && w.At(i-1) == "import" {
				i = w.After(i)
			} else {
				i = w.AfterAngles(i)
			}
			if !w.OneOf(i, "[ <") {
				break
			}
		}
		parameters := w.At(operand) == "(" && (w.OneOf(operand+1, ") ... { [") || w.OneOf(operand+2, ": , ? )"))
		switch {
		case w.OneOf(i, "| & . is"), w.At(i) == "=>" && parameters, w.At(i) == "?" && conditions > 0:
		case w.At(i) == "extends":
			conditions++
		case w.At(i) == ":" && conditions > 0:
			conditions--
		default:
			return i
		}
		i++
	}
	return i
}
