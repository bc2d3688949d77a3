package process

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"qabot/internal/tooltest"
)

const password = "hunter2"

// operatorHome has each tool's settings as people write them, with a password wherever one can stand.
func operatorHome(t *testing.T) string {
	home := t.TempDir()
	for name, text := range map[string]string{
		".config/go/env": "GOPROXY=https://bot:hunter2@go.mirror.test,direct\nGOAUTH=echo hunter2\nGOPRIVATE=corp.test\n",
		".config/pip/pip.conf": "\ufeff[global]\r\n# was hunter2\r\nindex-url = https://bot:p@hunter2@pip.mirror.test/simple\r\n" +
			"extra-index-url =\r\n    https://hunter2@more.mirror.test/simple\r\nproxy = bot:hunter2@proxy.test:3128\r\n" +
			"client-cert = /keys/hunter2\r\nfind-links = " + home + "/wheels\r\n",
		".config/uv/uv.toml": "[[index]]\n  url = \"https://uv.mirror.test/simple?key=hunter2\" # hunter2\n  password = \"hunter2\"\n  default = true\n",
		".npmrc":             "registry=https://npm.mirror.test/\n//npm.mirror.test/:_authToken=hunter2\n@corp:registry=https://corp.mirror.test/\n_auth=hunter2\n",
		".yarnrc":            "registry \"https://yarn.mirror.test\"\n\"//yarn.mirror.test/:_authToken\" hunter2\n",
		".yarnrc.yml":        "npmRegistryServer: \"https://berry.mirror.test\"\nnpmAuthToken: hunter2\n",
		".cargo/config.toml": "[source.crates-io]\nreplace-with = \"site\"\n[registries.site]\nindex = \"sparse+https://cargo.mirror.test/\"\n" +
			"token = \"hunter2\"\n[env]\nKEY = \"hunter2\"\n",
		".cargo/credentials.toml":   "[registry]\ntoken = \"hunter2\"\n",
		".gradle/gradle.properties": "systemProp.https.proxyHost=gradle.mirror.test\nsystemProp.https.proxyPassword=hunter2\nsigningKey=hunter2\n",
		".m2/settings.xml": `<?xml version="1.0" encoding="ISO-8859-1"?><settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
			<servers><server><id>site</id><password>hunter2</password></server></servers>
			<mirrors><mirror><id>site</id><mirrorOf>*</mirrorOf><url>https://maven.mirror.test/all</url></mirror></mirrors>
			<proxies><proxy><host>proxy.test</host><password>hunter2</password></proxy></proxies>
			<profiles><profile><id>p</id><properties><gpg.passphrase>hunter2</gpg.passphrase></properties></profile></profiles></settings>`,
		"wheels/listed": "a local wheel\n",
	} {
		writeFile(t, filepath.Join(home, name), text, 0o600)
	}
	for _, toolchain := range toolchainHomes() {
		t.Setenv(toolchain.variable, toolchain.path())
	}
	for _, name := range strings.Fields(mirrorVariables + " " + settingsVariables + " GOENV GOPROXY CARGO_HOME XDG_CONFIG_HOME GRADLE_USER_HOME") {
		t.Setenv(name, "")
		_ = os.Unsetenv(name)
	}
	t.Setenv("HOME", home)
	t.Setenv("HTTPS_PROXY", "http://bot:hunter2@proxy.test:3128")
	t.Setenv("ALL_PROXY", "bot:hunter2@proxy.test:3128")
	t.Setenv("MAVEN_OPTS", "-Xmx1g -Dhttps.proxyPassword=hunter2")
	return home
}

func expectConfined(t *testing.T, script string, want ...string) {
	t.Helper()
	dir := t.TempDir()
	spec := shell(dir, script)
	var err error
	if spec.Env, err = ConfinedEnv(InheritedEnv(), dir, dir, dir); err != nil {
		t.Fatal(err)
	}
	spec.Confine = &Policy{Read: SystemPaths(), Write: []string{dir}}
	_, out := run(t, spec)
	for _, text := range want {
		if !strings.Contains(out, text) {
			t.Errorf("%q is missing from:\n%s", text, out)
		}
	}
	if strings.Contains(out, password) {
		t.Errorf("the password got through:\n%s", out)
	}
}

func TestConfinedCommandsGetTheMirrorsButNoPassword(t *testing.T) {
	needLandlock(t)
	home := operatorHome(t)
	expectConfined(t, `env; find . -type f -exec cat {} +; cd `+home+` && cat wheels/listed .config/*/* .npmrc .cargo/c* .m2/settings.xml .yarnrc`,
		"https://go.mirror.test,direct", "GOPRIVATE=corp.test", "https://pip.mirror.test/simple", "    https://more.mirror.test/simple",
		"proxy = proxy.test:3128", "[[index]]\n  url = \"https://uv.mirror.test/simple\"\n  default = true", "@corp:registry=",
		"yarn.mirror.test", "berry.mirror.test", "replace-with", "cargo.mirror.test", "gradle.mirror.test", "maven.mirror.test",
		"HTTPS_PROXY=http://proxy.test:3128", "MAVEN_OPTS=-Xmx1g", "a local wheel")
}

// The tools are only asked what they would use, so that none goes to the network.
func TestToolsReadTheCopiesOfTheirSettings(t *testing.T) {
	for _, tool := range []string{"go", "python3", "npm", "mvn"} {
		tooltest.Need(t, tool)
	}
	operatorHome(t)
	expectConfined(t, `go env GOPROXY; python3 -m pip config list; npm config get registry; mvn --offline --batch-mode a:b:1:c`,
		"https://go.mirror.test,direct", "global.index-url='https://pip.mirror.test/simple'", "https://npm.mirror.test/", "site (https://maven.mirror.test/all)")
}
