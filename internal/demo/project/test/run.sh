#!/usr/bin/env bash
# Runs each test_* function of test/*_test.sh, and writes report.xml for CI.
source lib/version.sh
for file in test/*_test.sh; do source "$file"; done

# expect WANT GOT
expect() {
  [[ $1 == "$2" ]] || { echo "want $1, got $2"; exit 1; }
}

status=0
echo '<testsuite name="version">' >report.xml
for test in $(compgen -A function test_); do
  if output=$("$test" 2>&1); then
    echo "ok   $test"
    echo "<testcase name=\"$test\"/>" >>report.xml
  else
    echo "FAIL $test: $output"
    echo "<testcase name=\"$test\"><failure><![CDATA[$output]]></failure></testcase>" >>report.xml
    status=1
  fi
done
echo '</testsuite>' >>report.xml
exit $status
