package process

import (
	"os"
	"slices"
	"strings"
)

// inherited lists the ordinary and toolchain variables that every command gets.
// All others stay behind, since a CI job's environment is full of credentials.
const inherited = `PATH HOME USER LOGNAME SHELL TMPDIR TMP TEMP TZ LANG LANGUAGE CI DISPLAY
	XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR
	HTTP_PROXY HTTPS_PROXY NO_PROXY ALL_PROXY http_proxy https_proxy no_proxy all_proxy
	SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO PIP_CERT
	CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS LD_LIBRARY_PATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH SDKROOT DEVELOPER_DIR
	GOROOT GOPATH GOBIN GOCACHE GOMODCACHE GOENV GOFLAGS GOPROXY GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB GOTOOLCHAIN
	GOMAXPROCS CGO_ENABLED CGO_CFLAGS CGO_LDFLAGS
	PYTHONPATH PYTHONHOME PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION
	CARGO_HOME CARGO_TARGET_DIR RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS RUST_BACKTRACE
	JAVA_HOME JAVA_TOOL_OPTIONS MAVEN_HOME MAVEN_OPTS GRADLE_USER_HOME ANDROID_HOME
	NODE_PATH NODE_OPTIONS NVM_DIR VOLTA_HOME DOTNET_ROOT NUGET_PACKAGES GEM_HOME GEM_PATH RBENV_ROOT
	SDKMAN_DIR ASDF_DATA_DIR MISE_DATA_DIR
	Path PATHEXT SystemRoot SYSTEMROOT ComSpec COMSPEC USERPROFILE APPDATA LOCALAPPDATA ProgramFiles`

// mirrorVariables point package managers at the site's mirrors, and are inherited too.
const mirrorVariables = `PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_TRUSTED_HOST PIP_FIND_LINKS PIP_NO_INDEX PIP_PROXY
	UV_INDEX UV_DEFAULT_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL UV_FIND_LINKS UV_NATIVE_TLS UV_PYTHON_INSTALL_MIRROR
	NPM_CONFIG_REGISTRY npm_config_registry NPM_CONFIG_CAFILE npm_config_cafile YARN_REGISTRY YARN_NPM_REGISTRY_SERVER
	COREPACK_NPM_REGISTRY COREPACK_INTEGRITY_KEYS CARGO_HTTP_PROXY CARGO_HTTP_CAINFO`

// settingsVariables name the operator's own settings files. A confined command gets copies instead.
const settingsVariables = `PIP_CONFIG_FILE UV_CONFIG_FILE NPM_CONFIG_USERCONFIG npm_config_userconfig`

// InheritedEnv returns the part of qabot's environment that commands may see. It has no QABOT_*.
func InheritedEnv() []string {
	names := strings.Fields(inherited + " " + mirrorVariables + " " + settingsVariables)
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(names, name) && !strings.HasPrefix(name, "LC_")
	})
}
