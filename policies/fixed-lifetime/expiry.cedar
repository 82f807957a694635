@id("old-page-views")
@reason("Page views are kept for 90 days")
permit (principal, action == Action::"dispose", resource)
when { resource.collection == "page_views" };

@id("expired-coupons")
@reason("The coupon has expired")
permit (principal, action == Action::"dispose", resource)
when { resource.collection == "coupons" };
