package checkout

import (
	"testing"

	"qabot/internal/source"
)

func TestOnlyListedAddressesOnGiteaGetTheToken(t *testing.T) {
	t.Parallel()
	const own, library = "https://git.test/sub/acme/app.git", "https://git.test/sub/acme/lib.git"
	g := giteaOf(source.Remote{URL: own, Token: "token"})
	for address, want := range map[string]login{
		library: withToken, "../lib": withToken, "../../acme/lib.git/": withToken, "https://me@GIT.test/sub/Acme/Lib": withToken,
		"git@git.test:acme/lib.git": withToken, "ssh://git@git.test:2222/acme/lib.git": withToken, library + "/info/lfs": withToken,

		"../secret.git": anonymous, "git@git.test:acme/secret.git": anonymous,

		// All these are listed too, and none is Gitea.
		"http://git.test/sub/acme/lib.git": asOperator, "https://git.test:8443/sub/acme/lib.git": asOperator,
		"https://git.test@other.test/sub/acme/lib.git": asOperator, "https://git.test.other.test/sub/acme/lib.git": asOperator,
		"https://git.test/acme/lib.git": asOperator, library + "/../secret.git": asOperator, "https://git.test/sub/acme/%2e%2e": asOperator,
		"../../../../../other.test/acme/lib.git": asOperator, "git@other.test:acme/lib.git": asOperator, "/srv/acme/lib.git": asOperator,
	} {
		got := g.endpointOf(resolveAddress(own, address), func(address string) bool { return address != "https://git.test/sub/acme/secret.git" })
		if got.login != want || want == withToken && got.address != library {
			t.Errorf("%s: %+v, want login %d", address, got, want)
		}
	}
}

func TestResolveAddress(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"git@host:acme/app.git", "../lib.git", "git@host:acme/lib.git"}, {"git@host:app.git", "../lib.git", "git@host:lib.git"},
		{"/srv/app/", "./lib", "/srv/app/lib"}, {"https://host/a/b", "../../c/d", "https://host/c/d"}, {"https://host/a/b", "/srv/x", "/srv/x"},
	} {
		if got := resolveAddress(c[0], c[1]); got != c[2] {
			t.Errorf("%s from %s: %s, want %s", c[1], c[0], got, c[2])
		}
	}
}
