"""The fixture `page` fails a test on any error in the console, and on any request to another host."""

from playwright.sync_api import expect


def test_the_api_reference_shows_a_route_and_an_event_with_their_examples(page):
    response = page.goto("/api/docs")
    assert "default-src 'none'" in response.headers["content-security-policy"]

    review = page.locator(".opblock", has_text="Review case")
    review.get_by_text("Review case").click()
    expect(review).to_contain_text("Roles: admin, reviewer.")
    expect(review).to_contain_text('"name": "sella"')

    event = page.locator(".opblock", has_text="Case signed event")
    event.get_by_text("Case signed event").click()
    expect(event).to_contain_text("webhook-signature")
    expect(event).to_contain_text('"type": "case.signed"')


def test_a_route_can_be_tried_from_the_api_reference(page):
    page.goto("/api/docs")
    health = page.locator(".opblock", has_text="/api/health")
    health.get_by_text("Health", exact=True).click()
    health.get_by_role("button", name="Try it out").click()
    health.get_by_role("button", name="Execute").click()
    expect(health.locator(".live-responses-table")).to_contain_text('"ready": true')
