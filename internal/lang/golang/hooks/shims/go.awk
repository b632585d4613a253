# Turns the events of go test -json back into the text that was asked for.
function field(name,    text) {
	if (!match($0, "\"" name "\":\"([^\"\\\\]|\\\\.)*\"")) return ""
	text = substr($0, RSTART + length(name) + 4, RLENGTH - length(name) - 5)
	gsub(/\\\\/, "\001", text)
	gsub(/\\n/, "\n", text)
	gsub(/\\t/, "\t", text)
	gsub(/\\r/, "\r", text)
	gsub(/\\"/, "\"", text)
	gsub(/\\u003c/, "<", text)
	gsub(/\\u003e/, ">", text)
	gsub(/\\u0026/, "\\&", text)
	gsub(/\\u001b/, "\033", text)
	gsub(/\001/, "\\", text)
	return text
}

format == "json" || !/^\{/ { print; next }

{
	action = field("Action")
	test = field("Test")
	key = field("Package") " " test
	text = field("Output")
}

format == "verbose" { printf "%s", text; next }

# Without -v, a test's output is shown only once it has failed.
test != "" {
	if (action == "pass" || action == "skip") delete held[key]
	else if (action == "fail") { printf "%s", held[key]; delete held[key] }
	else if (text !~ /^=== /) held[key] = held[key] text
	next
}

text != "PASS\n" { printf "%s", text }

END { for (key in held) printf "%s", held[key] }
