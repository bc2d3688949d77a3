# Each runner that init wrote before it kept _tools/init.sum, as NAME or NAME/VARIANT.
# By these "qabot init --update" tells an older workspace's runners from people's edits.
runners:
  go-test:
    requires: [go]
    run: go test -count=1 -json -coverprofile="$QA_OUT/cover.out" ./...
    only: go test -count=1 -json -run "$QA_TEST_PATTERN" "${QA_SUITE:-./...}"
    report:
      format: gotest
    coverage:
      format: gocover
      path: $QA_OUT/cover.out
  pytest:
    requires: [python3]
    run: python3 TEST_CASE/_tools/run_pytest.py
    only: python3 TEST_CASE/_tools/run_pytest.py --only
    report:
      format: junit
      path: $QA_OUT/junit.xml
    coverage:
      format: cobertura
      path: $QA_OUT/coverage.xml
  cargo-test:
    requires: [cargo]
    run: sh TEST_CASE/_tools/cargo-test.sh
    only: sh TEST_CASE/_tools/cargo-test.sh --only
    report:
      format: junit
      path: $QA_OUT/junit.xml
  maven-test:
    requires: [mvn]
    run: find . -path '*/target/surefire-reports/TEST-*.xml' -delete; mvn -B -ntp --fail-at-end test
    only: find . -path '*/target/surefire-reports/TEST-*.xml' -delete; mvn -B -ntp test -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false -Dtest="$(sh TEST_CASE/_tools/maven-filter.sh)"
    report:
      format: junit
      path: '**/target/surefire-reports/TEST-*.xml'
  go-vet:
    requires: [go]
    run: go vet ./...
  gofmt:
    requires: [gofmt]
    run: gofmt -l . 2>&1 | awk '!/(^|\/)(vendor|testdata|\.qa)\// { print "not formatted:", $0; bad = 1 } END { exit bad }'
  golangci-lint:
    requires: [golangci-lint]
    run: golangci-lint run
  ruff:
    requires: [ruff]
    run: ruff check --no-cache --no-fix .
  flake8:
    requires: [flake8]
    run: flake8 --extend-exclude=.venv .
  black:
    requires: [black]
    run: black --check .
  clippy:
    requires: [cargo-clippy]
    run: cargo clippy --workspace --all-targets
  rustfmt:
    requires: [cargo-fmt]
    run: cargo fmt --all --check
  checkstyle:
    requires: [mvn]
    run: mvn -B -ntp checkstyle:check
  spotless:
    requires: [mvn]
    run: mvn -B -ntp spotless:check
  ruff-format:
    requires: [ruff]
    run: ruff format --no-cache --check .
  maven-test/jacoco:
    requires: [mvn]
    run: find . -path '*/target/surefire-reports/TEST-*.xml' -delete; mvn -B -ntp --fail-at-end test org.jacoco:jacoco-maven-plugin:report
    only: find . -path '*/target/surefire-reports/TEST-*.xml' -delete; mvn -B -ntp test -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false -Dtest="$(sh TEST_CASE/_tools/maven-filter.sh)"
    report:
      format: junit
      path: '**/target/surefire-reports/TEST-*.xml'
    coverage:
      format: jacoco
      path: '**/target/site/jacoco/jacoco.xml'
  maven-test/wrapper:
    requires: [java]
    run: find . -path '*/target/surefire-reports/TEST-*.xml' -delete; sh mvnw -B -ntp --fail-at-end test
    only: find . -path '*/target/surefire-reports/TEST-*.xml' -delete; sh mvnw -B -ntp test -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false -Dtest="$(sh TEST_CASE/_tools/maven-filter.sh)"
    report:
      format: junit
      path: '**/target/surefire-reports/TEST-*.xml'
  maven-test/wrapper-jacoco:
    requires: [java]
    run: find . -path '*/target/surefire-reports/TEST-*.xml' -delete; sh mvnw -B -ntp --fail-at-end test org.jacoco:jacoco-maven-plugin:report
    only: find . -path '*/target/surefire-reports/TEST-*.xml' -delete; sh mvnw -B -ntp test -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false -Dtest="$(sh TEST_CASE/_tools/maven-filter.sh)"
    report:
      format: junit
      path: '**/target/surefire-reports/TEST-*.xml'
    coverage:
      format: jacoco
      path: '**/target/site/jacoco/jacoco.xml'
  npm-test/jest:
    requires: [npm]
    setup: test -d node_modules || npm install --no-package-lock --no-audit --no-fund
    run: npm test -- --ci --watchAll=false --reporters=default --reporters=./TEST_CASE/_tools/jest-junit.cjs --coverage --coverageThreshold={} --coverageReporters=lcovonly --coverageDirectory="$QA_OUT"
    only: npm test -- --ci --watchAll=false --reporters=default --reporters=./TEST_CASE/_tools/jest-junit.cjs --coverage=false -t "$(sh TEST_CASE/_tools/js-pattern.sh "$QA_TEST")" ${QA_SUITE:+--runTestsByPath "$QA_SUITE"}
    report:
      format: junit
      path: $QA_OUT/junit.xml
    coverage:
      format: lcov
      path: $QA_OUT/lcov.info
  npm-lint/jest:
    requires: [npm]
    setup: test -d node_modules || npm install --no-package-lock --no-audit --no-fund
    run: npm run lint
  npm-format/jest:
    requires: [npm]
    setup: test -d node_modules || npm install --no-package-lock --no-audit --no-fund
    run: npm run format:check
  npm-test/vitest:
    requires: [npm]
    setup: test -d node_modules || pnpm install --frozen-lockfile
    run: npm test -- --run --reporter=default --reporter=junit --outputFile.junit="$QA_OUT/junit.xml"
    only: npm test -- --run --reporter=default --reporter=junit --outputFile.junit="$QA_OUT/junit.xml" -t "$(sh TEST_CASE/_tools/js-pattern.sh "$QA_TEST")" ${QA_SUITE:+"$QA_SUITE"}
    report:
      format: junit
      path: $QA_OUT/junit.xml
  npm-lint/vitest:
    requires: [npm]
    setup: test -d node_modules || pnpm install --frozen-lockfile
    run: npm run lint
  npm-format/vitest:
    requires: [npm]
    setup: test -d node_modules || pnpm install --frozen-lockfile
    run: npm run format:check
  npm-test/vitest-coverage:
    requires: [npm]
    setup: test -d node_modules || yarn install --frozen-lockfile
    run: npm test -- --run --reporter=default --reporter=junit --outputFile.junit="$QA_OUT/junit.xml" --coverage.enabled --coverage.reporter=lcovonly --coverage.reportsDirectory="$QA_OUT/coverage"
    only: npm test -- --run --reporter=default --reporter=junit --outputFile.junit="$QA_OUT/junit.xml" -t "$(sh TEST_CASE/_tools/js-pattern.sh "$QA_TEST")" ${QA_SUITE:+"$QA_SUITE"}
    report:
      format: junit
      path: $QA_OUT/junit.xml
    coverage:
      format: lcov
      path: $QA_OUT/coverage/lcov.info
  npm-lint/vitest-coverage:
    requires: [npm]
    setup: test -d node_modules || yarn install --frozen-lockfile
    run: npm run lint
  npm-format/vitest-coverage:
    requires: [npm]
    setup: test -d node_modules || yarn install --frozen-lockfile
    run: npm run format:check
  npm-test/mocha:
    requires: [npm]
    setup: test -d node_modules || npm ci --no-audit --no-fund
    run: npm test -- --reporter=xunit --reporter-option=output="$QA_OUT/junit.xml"
    only: npm test -- --reporter=xunit --reporter-option=output="$QA_OUT/junit.xml" --grep "$(sh TEST_CASE/_tools/js-pattern.sh "$QA_SUITE" "$QA_TEST")"
    report:
      format: junit
      path: $QA_OUT/junit.xml
  npm-lint/mocha:
    requires: [npm]
    setup: test -d node_modules || npm ci --no-audit --no-fund
    run: npm run lint
  npm-format/mocha:
    requires: [npm]
    setup: test -d node_modules || npm ci --no-audit --no-fund
    run: npm run format:check
  npm-test/node:
    requires: [npm]
    run: SCRIPT_START --test --test-reporter=spec --test-reporter-destination=stdout --test-reporter=junit --test-reporter-destination="$QA_OUT/junit.xml" --experimental-test-coverage --test-reporter=lcov --test-reporter-destination="$QA_OUT/lcov.info" SCRIPT_END
    only: SCRIPT_START --test --test-reporter=spec --test-reporter-destination=stdout --test-reporter=junit --test-reporter-destination="$QA_OUT/junit.xml" --test-name-pattern="$(sh TEST_CASE/_tools/js-pattern.sh "$QA_TEST")" SCRIPT_END
    report:
      format: junit
      path: $QA_OUT/junit.xml
    coverage:
      format: lcov
      path: $QA_OUT/lcov.info
  npm-test/other:
    requires: [npm]
    run: npm test
