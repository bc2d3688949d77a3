package triage

import (
	"maps"
	"slices"
	"testing"

	"qabot/internal/qa"
)

func sampleProject() Project {
	files := map[string]string{
		"lib/add.c": "", "cart/cart.go": "", "src/lib.rs": "", "src/main/java/A.java": "", "web/a.ts": "", "src/shop/__init__.py": "",
		"requirements.txt": "inflection==0.5\r\nPyYAML\r\n", "pyproject.toml": "[project]\nname = \"calc\"\ndependencies = [\"typing-extensions>=4\"]\n",
		"package.json": `{"name": "own", "scripts": {"lodash": ""}, "devDependencies": {"@scope/tool": "1"}}`,
	}
	return Project{
		Roots: []string{"/my work"},
		Files: func() []string { return slices.Collect(maps.Keys(files)) },
		Read:  func(name string) string { return files[name] },
	}
}

func TestOwnCodeFailed(t *testing.T) {
	t.Parallel()
	const ownError = "add.c:3:9: error: expected ';' before '}' token\n"
	for output, want := range map[string]bool{
		ownError + "make: *** [Makefile:2: add.o] Error 1":                                        true,
		"../../lib/add.c:3:9: error: 'x' undeclared":                                              true,
		"/usr/bin/ld: add.o: in function `main':\nadd.c:(.text+0x9): undefined reference to `f'":  true,
		"lib/add.c:1:10: fatal error: add.h: No such file or directory\n 1 | #include \"add.h\"":  true,
		"# shop/cart\n./cart.go:4:2: undefined: total":                                            true,
		"error[E0425]: cannot find value `x`\n --> src/lib.rs:1:20":                               true,
		"[ERROR] /my work/src/main/java/A.java:[3,5] cannot find symbol":                          true,
		"web/a.ts(1,7): error TS2322: Type 'string' is not assignable to type 'number'.":          true,
		"lib/add.c:1:10: fatal error: zlib.h: No such file or directory\n 1 | #include <zlib.h>":  false,
		"src/_speedups.c:3:9: error: unknown type name 'PyFrame'\nFailed building wheel for dep":  false,
		"/my work/node_modules/dep/lib/add.c:3:9: error: 'x' undeclared":                          false,
		"/usr/include/add.c:3:9: error: 'x' undeclared":                                           false,
		"warning: unused variable\n --> src/lib.rs:1:20\nerror: linker `cc` failed":               false,
		"lib/add.c:3:9: warning: unused variable\n/usr/bin/ld: cannot find -lz":                   false,
		"cart/cart.go:4:2: a.test/b@v1.0.0: Get \"https://mirror.test/a\": dial tcp: i/o timeout": false,
		"web/a.ts(1,7): error TS2307: Cannot find module 'react'":                                 false,
		ownError + "cc1: No space left on device":                                                 false,
		"no network": false,
	} {
		if got := OwnCodeFailed(2, output, sampleProject()); got != want {
			t.Errorf("got %t for:\n%s", got, output)
		}
	}
	if OwnCodeFailed(exitCannotTest, ownError, sampleProject()) {
		t.Error("exit code 99 must block, whatever was printed")
	}
}

func TestMissingDependency(t *testing.T) {
	t.Parallel()
	const declared = "E   ModuleNotFoundError: No module named 'inflection'"
	for output, want := range map[string]bool{
		declared: true,
		"ModuleNotFoundError: No module named 'yaml'":                                  true,
		"ModuleNotFoundError: No module named 'typing_extensions'":                     true,
		"ModuleNotFoundError: No module named 'shop'":                                  true,
		"Error: Cannot find module '@scope/tool'":                                      true,
		"cart/cart.go:4:2: module lookup disabled by GOPROXY=off":                      true,
		"error: failed to get `itoa` as a dependency of package `a v0.1.0`":            true,
		"ModuleNotFoundError: No module named 'calc'":                                  false,
		"ModuleNotFoundError: No module named 'shop.cart'":                             false,
		"ModuleNotFoundError: No module named 'undeclared'":                            false,
		"Error: Cannot find module 'lodash'":                                           false,
		"Error: Cannot find module './cart'":                                           false,
		"    cart_test.go:9: fetching: Get \"http://127.0.0.1:1\": connection refused": false,
	} {
		if got := MissingDependency(nil, output, sampleProject()); (got != "") != want {
			t.Errorf("got %q for:\n%s", got, output)
		}
	}
	report := &qa.Report{Tests: []qa.Test{{TestID: qa.TestID{Name: "test_calc"}, Verdict: qa.Fail, Unbuilt: true, Output: declared}}}
	if got := MissingDependency(report, "", sampleProject()); got != "ModuleNotFoundError: No module named 'inflection'" {
		t.Errorf("a module that could not be collected: %q", got)
	}
	report.Tests = append(report.Tests, qa.Test{TestID: qa.TestID{Name: "test_add"}, Verdict: qa.Fail})
	if got := MissingDependency(report, declared, sampleProject()); got != "" {
		t.Errorf("a real failure was hidden behind %q", got)
	}
}
