package source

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
	*file
	scopes []jsScope
	found  []Function
	// value is the index at which the value after the latest colon starts.
	value int
	// owner is the name before the latest type annotation, which ends before annotationEnd.
	owner, annotationEnd int
	// named is the index of the "function" that was listed under the name it is assigned to.
	named int
}

func jsFunctions(f *file) []Function {
	w := jsWalk{file: f, scopes: []jsScope{{}}, value: -1, named: -1}
	for i := 0; i < len(f.tokens); {
		i = max(w.visit(i), i+1)
	}
	return w.found
}

// visit looks at a token, and returns where to go on if that is not the next one.
func (w *jsWalk) visit(i int) (next int) {
	scope := &w.scopes[len(w.scopes)-1]
	if (scope.class || scope.object) && w.method(i) || w.among(i-1, ". ?.") && w.isName(i) {
		return w.open(i)
	}
	switch w.at(i) {
	case "class":
		scope.classNext = w.isName(i+1) || w.at(i+1) == "{"
	case "case":
		scope.inCase = !scope.object && !scope.class
	case "?":
		if !w.among(i+1, ": , ) = ;") {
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
		if w.at(i-1) == "export" {
			w.assigned(i, i+1)
		}
	case "function":
		if name, body := w.functionKeyword(i); name >= 0 && body >= 0 && w.named != i {
			w.found = append(w.found, w.block(w.at(name), i, body, jsEntry(w.file, body+1)))
		}
	case "as", "satisfies":
		if w.at(i-1) != "function" && (!w.token(i).first && w.token(i+1).kind != punctuation || w.at(i+1) == "{") {
			return w.afterType(i + 1)
		}
	case "type":
		if equals := w.afterAngles(i + 2); w.isName(i+1) && !w.token(i+1).first && w.at(equals) == "=" {
			return w.afterType(equals + 1)
		}
	case "<":
		if end := w.afterAngles(i); w.among(end, "( { extends implements") {
			return end
		}
	}
	return w.open(i)
}

// open keeps track of the scopes.
func (w *jsWalk) open(i int) (next int) {
	last := len(w.scopes) - 1
	switch w.at(i) {
	case "{":
		class := w.scopes[last].classNext
		w.scopes[last].classNext = false
		object := i == w.value || w.among(i-1, "= ( [ , ? || && ?? ... return default yield await")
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
	case scope.object && w.at(i-1) != ")":
		w.value = i + 1
		w.assigned(i-1, i+1)
	case w.at(i-1) != "default":
		w.owner, w.annotationEnd = i-1, w.afterType(i+1)
		if w.among(w.owner, "? !") {
			w.owner--
		}
		return w.annotationEnd
	}
	return i + 1
}

// method lists the method whose name starts at i, if there is one.
func (w *jsWalk) method(i int) bool {
	if w.token(i).kind == punctuation && w.at(i) != "[" || w.at(i) == "function" || w.among(i-1, "function extends . : =") || w.at(i-2) == "function" {
		return false
	}
	body := w.afterSignature(w.after(i))
	if w.at(body) != "{" {
		return false
	}
	name := w.unquoted(i)
	if w.at(i) == "[" {
		name = w.unquoted(w.after(i) - 2)
	}
	w.found = append(w.found, w.block(name, w.annotated(i), body, jsEntry(w.file, body+1)))
	return true
}

// assigned lists the value that starts at i under a name, if it is a function.
func (w *jsWalk) assigned(name, i int) {
	if w.token(name).kind != word && !w.isLiteral(name) {
		return
	}
	if w.at(i) == "async" && w.at(i+1) != "=>" {
		i++
	}
	if w.at(i) == "function" {
		if own, body := w.functionKeyword(i); body >= 0 && (own < 0 || w.at(name) != "exports" && w.at(name-1) != "export") {
			w.named = i
			w.found = append(w.found, w.block(w.unquoted(name), name, body, jsEntry(w.file, body+1)))
		}
		return
	}
	arrow := i + 1
	if !w.isName(i) {
		arrow = w.afterSignature(i)
	}
	switch {
	case w.at(arrow) != "=>":
	case w.at(arrow+1) == "{":
		w.found = append(w.found, w.block(w.unquoted(name), name, arrow+1, jsEntry(w.file, arrow+2)))
	default:
		w.found = append(w.found, w.function(w.unquoted(name), name, w.expressionEnd(arrow+1), w.prefixOf(arrow+1)))
	}
}

// functionKeyword finds the name and the body that follow "function". Either may be -1.
func (w *jsWalk) functionKeyword(i int) (name, body int) {
	if name, i = -1, i+1; w.at(i) == "*" {
		i++
	}
	if w.isName(i) {
		name, i = i, i+1
	}
	if body = w.afterSignature(i); w.at(body) != "{" {
		return name, -1
	}
	return name, body
}

// afterSignature steps over parameters and their types, or returns -1 if none start at i.
func (w *jsWalk) afterSignature(i int) int {
	if i = w.afterAngles(i); w.at(i) != "(" {
		return -1
	}
	if i = w.after(i); w.at(i) == ":" {
		return w.afterType(i + 1)
	}
	return i
}

// afterType steps over a type of TypeScript or Flow.
func (w *jsWalk) afterType(i int) int {
	conditions := 0
	for n := 0; w.near(n); n++ {
		if w.among(i, "| & - ? keyof typeof readonly new abstract unique infer asserts") {
			i++
			continue
		}
		operand := w.afterAngles(i)
		if w.token(operand).kind == punctuation && !w.among(operand, "( [ {") {
			return i
		}
		i = w.after(operand)
		for n := 0; w.near(n) && !w.token(i).first; n++ {
			if w.at(i) == "[" || w.at(i) == "(" && w.at(i-1) == "import" {
				i = w.after(i)
			} else {
				i = w.afterAngles(i)
			}
			if !w.among(i, "[ <") {
				break
			}
		}
		parameters := w.at(operand) == "(" && (w.among(operand+1, ") ... { [") || w.among(operand+2, ": , ? )"))
		switch {
		case w.among(i, "| & . is"), w.at(i) == "=>" && parameters, w.at(i) == "?" && conditions > 0:
		case w.at(i) == "extends":
			conditions++
		case w.at(i) == ":" && conditions > 0:
			conditions--
		default:
			return i
		}
		i++
	}
	return i
}
