package run

import (
	"strings"
	"testing"
)

func TestTestFilesAreKnownByTheirNames(t *testing.T) {
	for want, names := range map[bool]string{
		true: "a_test.go pkg/test_a.py src/a.spec.ts a.test.js tests/a.rs spec/a.rb src/__tests__/a.js src/FooTest.java FooTests.swift " +
			"x/testdata/in.txt conftest.py jest.config.js",
		false: "latest.go contest/a.py src/attest.rs Latest.java inspect.py special/a.rb",
	} {
		for name := range strings.FieldsSeq(names) {
			if isTest(name) != want {
				t.Errorf("%s: a test is %v", name, !want)
			}
		}
	}
}
